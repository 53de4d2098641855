"""The cross-entropy method, with the extra noise of Szita and Lorincz (2006)."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.records import Clock, Metrics
from rlcanon.learners.evolution.search import Search, SearchState


class CEM(Search):
    """Its own state is the variance of a diagonal Gaussian over the weights."""

    metrics: ClassVar[tuple[str, ...]] = ("noise",)

    elite_share: float = eqx.field(static=True)
    extra_noise: float
    extra_noise_generations: int

    def begin(self, centre: Array, key: Array) -> Array:
        return jnp.full_like(centre, self.noise**2 + self.extra_noise**2)

    def ask(self, centre: Array, own: Array, key: Array) -> Array:
        return centre + jnp.sqrt(own) * self.gaussians(key, self.population, centre)

    def tell(
        self, state: SearchState, fitness: Array, clock: Clock
    ) -> tuple[Array, Array, Metrics]:
        _, best = jax.lax.top_k(fitness, max(1, round(self.elite_share * self.population)))
        elite = state.members[best]
        # Without the extra noise, the Gaussian shrinks to a point before it gets anywhere.
        fading = jnp.maximum(1 - (clock.round + 1) / self.extra_noise_generations, 0)
        variance = elite.var(0) + fading * self.extra_noise**2
        return elite.mean(0), variance, {"noise": jnp.sqrt(state.own.mean())}
