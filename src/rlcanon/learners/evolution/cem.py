"""The cross-entropy method, with the extra noise of Szita and Lorincz (2006)."""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.records import Clock, Metrics
from rlcanon.learners.evolution.search import Search, SearchState


class Spread(NamedTuple):
    """A diagonal Gaussian's variance, and how much is added to the fitted one at first."""

    variance: Array
    extra: Array


class CEM(Search):
    metrics: ClassVar[tuple[str, ...]] = ("noise",)

    elite_share: float = eqx.field(static=True)
    extra_noise: float
    extra_noise_generations: int

    def begin(self, centre: Array, key: Array) -> Spread:
        first = self.first_noise(centre)
        extra = (self.extra_noise * first) ** 2
        return Spread(jnp.full_like(centre, first**2 + extra), extra)

    def ask(self, centre: Array, own: Spread, key: Array) -> Array:
        return centre + jnp.sqrt(own.variance) * self.gaussians(key, self.population, centre)

    def tell(
        self, state: SearchState, fitness: Array, clock: Clock
    ) -> tuple[Array, Spread, Metrics]:
        _, best = jax.lax.top_k(fitness, max(1, round(self.elite_share * self.population)))
        elite, spread = state.members[best], state.own
        # Without the extra noise, the Gaussian shrinks to a point before it gets anywhere.
        fading = jnp.maximum(1 - (clock.round + 1) / self.extra_noise_generations, 0)
        refitted = spread._replace(variance=elite.var(0) + fading * spread.extra)
        return elite.mean(0), refitted, {"noise": jnp.sqrt(spread.variance.mean())}
