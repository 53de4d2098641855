"""Progressive networks (Rusu and others, 2016): A3C on the newest column alone."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.actions import Choices
from rlcanon.core.contracts import Policy
from rlcanon.core.records import Clock, Metrics, Step
from rlcanon.learners.descent import Descending
from rlcanon.learners.policy.a3c import AdvantageActorCritic
from rlcanon.learners.policy.actor_critic import Model
from rlcanon.learners.policy.samples import Sample
from rlcanon.maths.scaling import Scaling
from rlcanon.maths.weights import Weights
from rlcanon.networks.progressive import Column, Progressive
from rlcanon.nn.network import as_rows
from rlcanon.policies.multitask import Columns
from rlcanon.policies.sampling import Actor, Sampling


class Growth(NamedTuple):
    """The earlier columns are no part of the state, so nothing can move them."""

    descending: Descending  # of the newest column, and the deviations of continuous actions
    scaling: Scaling


class ProgressiveA3C(AdvantageActorCritic):
    """Each `transfer` but "column" is one of the paper's controls."""

    source: Progressive | None
    transfer: str = eqx.field(static=True)
    normalise_images: bool = eqx.field(static=True)
    normalise_observations: bool = eqx.field(static=True)
    lateral_scale: float

    def first_network(self, key: Array) -> Progressive:
        inputs, outputs, source = self.inputs, self.actions.outputs, self.source
        if source is None:
            return self.network.build(inputs, outputs, key)
        if self.transfer in ("column", "random-column"):
            return source.grown(inputs, outputs, key, self.lateral_scale)
        return source.retuned(inputs, outputs, key, self.lateral_scale)

    def init(self, key: Array) -> Any:
        logs = jnp.full(self.actions.size, jnp.log(self.exploration_noise), jnp.float32)
        deviations = None if isinstance(self.actions, Choices) else logs
        descending = self.begin((self.first_network(key).column, deviations))
        if self.source and self.source.column.scaling and self.transfer in ("fine-tune", "head"):
            return Growth(descending, self.source.column.scaling.held)
        return Growth(descending, Scaling.empty(self.inputs))

    def model(self, trained: tuple[Column, Array | None], scaling: Scaling) -> Model:
        column, deviations = trained
        if self.transfer == "head":
            column = column.on_body_of(jax.lax.stop_gradient(column))
        network = (
            self.first_network(jnp.asarray(keys.from_seed(0))).with_newest(column).scaled(scaling)
        )
        return Model(Actor(network, deviations, self.network, self.actions), None)

    def actor(self, state: Growth) -> Actor:
        return self.model(state.descending.weights.tree, state.scaling).actor

    def policy(self, state: Any) -> Policy:
        network: Any = self.actor(state).network
        return Columns(network, self.network, self.actions)

    def explorer(self, state: Any, clock: Clock) -> Policy:
        return Sampling(self.actor(state), self.noise_correlation)

    def gradients(self, state: Any, batch: Step, key: Array) -> tuple[Any, Metrics]:
        trained = state.descending.weights.tree
        sample = Sample.of(batch, self.targets(self.model(trained, state.scaling), batch))
        gradient, metrics = jax.grad(
            lambda trained: self.loss(self.model(trained, state.scaling), sample), has_aux=True
        )(trained)
        return (Weights.of(gradient).vector, as_rows(batch.obs.value)), metrics

    def apply(self, state: Any, gradient: Any, clock: Clock) -> Any:
        vector, seen = gradient
        old = state.scaling
        new = old if self.transfer == "head" else old.including(seen)
        images = new.images if self.normalise_images else old.images
        scaling = Scaling(images, new.vector if self.normalise_observations else old.vector)
        return Growth(self.follow(state.descending, vector, clock), scaling)
