"""Scaling that lets one set of defaults learn in any units."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from rlcanon.core.contracts import Policy, Shaper
from rlcanon.core.features import Inputs, measured
from rlcanon.core.observations import Observations
from rlcanon.core.records import Step
from rlcanon.core.settings import Settings
from rlcanon.core.spec import Spec
from rlcanon.maths.moments import Moments
from rlcanon.policies.kinds import Standardised, standardise


class NormaliseObservations(Shaper):
    """Standardises measurements. Images, bits and one-hot codes already have a good scale."""

    observations: Observations = eqx.field(static=True)

    def init(self, key: Array) -> Moments:
        return Moments.empty(Inputs.of(self.observations).vector)

    def update(self, state: Moments, experience: Any, key: Array) -> Moments:
        obs = experience.obs
        return state.including(obs.value.vector.reshape(obs.time.size, len(state.mean)))

    def after_draw(self, state: Moments, batch: Any) -> Any:
        return batch.map_obs(lambda obs: standardise(obs, *self._scale(state)))

    def wrap(self, state: Moments, policy: Policy) -> Policy:
        return Standardised(policy, *self._scale(state))

    def _scale(self, state: Moments) -> tuple[Array, Array]:
        scaled = measured(self.observations)
        return jnp.where(scaled, state.mean, 0), jnp.where(scaled, state.deviation, 1)


class ScaleRewards(Shaper):
    """Divides rewards by their typical size. Shifting them would change the best policy."""

    def init(self, key: Array) -> Moments:
        return Moments.empty()

    def update(self, state: Moments, experience: Step, key: Array) -> Moments:
        return state.including(experience.reward.ravel())

    def after_draw(self, state: Moments, batch: Step) -> Step:
        return batch._replace(reward=batch.reward / state.root_mean_square)


def observation_shapers(settings: Settings, spec: Spec) -> tuple[Shaper, ...]:
    wanted = settings.normalise_observations and measured(spec.observations).any()
    return (NormaliseObservations(spec.observations),) if wanted else ()
