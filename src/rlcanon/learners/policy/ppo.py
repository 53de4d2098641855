"""Proximal policy optimisation, with the clipped objective (Schulman and others, 2017)."""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.records import Clock, Metrics, Step
from rlcanon.learners.descent import Descending
from rlcanon.learners.policy.actor_critic import ActorCriticLearner, Model
from rlcanon.learners.policy.samples import Sample, shuffled, standardised
from rlcanon.maths.weights import Weights


class Old(NamedTuple):
    """What the weights that acted make of each step."""

    log_probability: Array
    advantage: Array
    target: Array


class PPO(ActorCriticLearner):
    metrics: ClassVar[tuple[str, ...]] = ("value_loss", "entropy", "kl")

    batch_size: int = eqx.field(static=True)
    epochs: int = eqx.field(static=True)
    sequence_length: int = eqx.field(static=True)
    ratio_clip: float

    def loss(self, model: Model, sample: Sample) -> tuple[Array, Array]:
        (pi, values), old = model.judge(sample), sample.weight
        log_ratio = pi.log_probability(sample.action) - old.log_probability
        ratio = jnp.exp(jnp.minimum(log_ratio, 20))
        clipped = jnp.clip(ratio, 1 - self.ratio_clip, 1 + self.ratio_clip)
        gain = jnp.minimum(ratio * old.advantage, clipped * old.advantage)
        error = (old.target - values) ** 2
        loss = (self.value_weight * error - gain).mean() + self.regulariser(pi)
        return loss, jnp.stack([error, pi.entropy(), ratio - 1 - log_ratio]).mean((1, 2))

    def update(
        self, state: Descending, batch: Step, clock: Clock, key: Array
    ) -> tuple[Descending, Metrics]:
        model = state.weights.tree
        sample = Sample.of(batch, self.targets(model, batch), self.sequence_length)
        (pi, values), targets = model.judge(sample), sample.weight
        old = Old(pi.log_probability(sample.action), standardised(targets - values), targets)
        sample = sample._replace(weight=old)

        def fit(state: Descending, chosen: Array) -> tuple[Descending, Array]:
            gradient, seen = jax.grad(self.loss, has_aux=True)(
                state.weights.tree, sample.take(chosen)
            )
            return self.follow(state, Weights.of(gradient).vector, clock), seen

        size = max(1, self.batch_size // len(sample.action))
        state, seen = jax.lax.scan(fit, state, shuffled(key, sample.sequences, size, self.epochs))
        return state, dict(zip(self.metrics, seen.mean(0), strict=True))
