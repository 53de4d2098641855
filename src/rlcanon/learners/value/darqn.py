"""The deep attention recurrent Q-network (Sorokin and others, 2015).

Soft attention is differentiable, and DRQN's loss trains it. Hard attention draws one place, and
learns where to look by the score function.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.contracts import Policy
from rlcanon.core.records import Clock, Obs, Step
from rlcanon.learners.value.dqn import QState, mean_over
from rlcanon.learners.value.drqn import DRQN
from rlcanon.policies.kinds import Greedy, best


class Glancing(Greedy):
    """Draws the place that hard attention looks at; a saved policy takes the likeliest."""

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        network: Any = self.network
        memory, glance = network.look(memory, obs.value, key)
        return memory, best(self.actions, glance.values, obs.mask), ()


class DARQN(DRQN):
    score_weight: float = 0.1
    soft_share: float = 0.5
    soft_steps: float = 0

    def actor(self, state: QState) -> Policy:
        return Glancing(state.network, self.network, self.actions)

    def update(self, state: QState, batch: Step, clock: Clock, key: Array) -> tuple[QState, Any]:
        # The score function cannot find a small cue by itself, so soft attention goes first.
        share: Any = jnp.where(clock.steps < self.soft_steps, 1.0, self.soft_share)
        return DRQN.update(dataclasses.replace(self, soft_share=share), state, batch, clock, key)

    def loss(self, network: Any, state: QState, batch: Step, key: Array) -> tuple[Array, Any]:
        obs, length = self.seen(batch), len(batch.reward)
        memory = network.start(obs.time.shape[1])
        glances = network.watch(memory, obs.value, obs.first, key, self.soft_share)[1]
        targets = jax.lax.stop_gradient(self.returns(state, batch, glances.values))
        loss, metrics = self.fit(glances.values[:length], targets, batch)
        if glances.baseline is None:
            return loss, metrics
        advantage = targets - glances.baseline[:length]
        score = jax.lax.stop_gradient(advantage) * glances.log_probability[:length]
        return loss + mean_over(batch, advantage**2 / 2 - self.score_weight * score), metrics
