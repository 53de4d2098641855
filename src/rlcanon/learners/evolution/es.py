"""Evolution strategies: perturb the weights, and move toward the perturbations that scored well.

Mirrored noise and ranks follow Salimans et al. (2017). Uniform noise and the weighted average are
the plainest form of the idea.
"""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core import keys
from rlcanon.core.records import Clock, Metrics, select
from rlcanon.learners.evolution.search import Search, SearchState
from rlcanon.learners.optimising import ADAM
from rlcanon.maths.ranks import centred_ranks

PERIOD = 10  # generations between changes of the noise
PATIENCE = 5  # periods without a new best mean return that make a plateau
RISE = 4.0  # more than the noise decays while a plateau is being recognised
WIDEST = 100.0  # the most that ties may widen the noise
LOWEST = np.finfo(np.float32).min


class Noise(NamedTuple):
    first: Array
    scheduled: Array
    widening: Array
    period_return: Array
    best_period_return: Array
    stalls: Array

    @property
    def scale(self) -> Array:
        return self.scheduled * self.widening


class ESState(NamedTuple):
    noise: Noise
    adam: object


class ES(Search):
    metrics: ClassVar[tuple[str, ...]] = ("noise",)

    noise_shape: str = eqx.field(static=True)
    noise_schedule: str = eqx.field(static=True)
    update_rule: str = eqx.field(static=True)
    widen_on_ties: bool = eqx.field(static=True)
    noise_decay: float
    least_noise: float
    learning_rate: float
    return_shift: float

    def begin(self, centre: Array, key: Array) -> ESState:
        first = self.first_noise(centre)
        noise = Noise(first, first, *np.array([1, 0, LOWEST, 0], np.float32))
        return ESState(noise, ADAM.init(centre))

    def ask(self, centre: Array, own: ESState, key: Array) -> Array:
        if self.noise_shape == "uniform":
            shape = (self.population, len(centre))
            steps = jax.random.uniform(keys.philox(key), shape, jnp.float32, -1, 1)
        else:
            half = self.gaussians(key, (self.population + 1) // 2, centre)
            steps = jnp.concatenate([half, -half])[: self.population]
        return centre + own.noise.scale * steps

    def tell(
        self, state: SearchState, fitness: Array, clock: Clock
    ) -> tuple[Array, ESState, Metrics]:
        centre, (noise, adam) = state.centre.vector, state.own
        steps, tied = state.members - centre, fitness.min() == fitness.max()
        if self.update_rule == "average":
            # A return below the shift moves the shift, so that no share is ever negative.
            shares = fitness + jnp.maximum(self.return_shift, -fitness.min())
            centre += shares @ steps / jnp.where(shares.sum() > 0, shares.sum(), 1)
        else:
            scale = jnp.where(noise.scale > 0, noise.scale, 1)  # it may have decayed to nothing
            gradient = centred_ranks(fitness) @ steps / (self.population * scale)
            direction, adam = ADAM.update(gradient, adam)
            centre += self.learning_rate * noise.scale * direction
        following = self.schedule(noise, fitness.mean(), clock.round + 1)
        if self.widen_on_ties:
            widening = jnp.clip(noise.widening * jnp.where(tied, 1.5, 0.9), 1, WIDEST)
            following = following._replace(widening=widening)
        return centre, ESState(following, adam), {"noise": noise.scale}

    def schedule(self, noise: Noise, mean_return: Array, generations: Array) -> Noise:
        total = noise.period_return + mean_return
        stalls = jnp.where(total > noise.best_period_return, 0, noise.stalls + 1)
        decayed = self.noise_decay * noise.scheduled
        scheduled = {
            "constant": noise.scheduled,
            "linear": noise.first * jnp.maximum(100 - generations // PERIOD, 1) / 100,
            "exponential": decayed,
            "plateau": jnp.where(stalls < PATIENCE, decayed, RISE * noise.scheduled),
        }[self.noise_schedule]
        scheduled = jnp.clip(scheduled, self.least_noise * noise.first, noise.first)
        # More noise lowers returns at first, which must not count as a further plateau.
        best = jnp.where(stalls < PATIENCE, jnp.maximum(total, noise.best_period_return), LOWEST)
        changed = Noise(
            noise.first, scheduled, noise.widening, jnp.float32(0), best, stalls % PATIENCE
        )
        return select(generations % PERIOD == 0, changed, noise._replace(period_return=total))
