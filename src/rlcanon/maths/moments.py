"""Running means and variances."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class Moments(NamedTuple):
    samples: Array
    mean: Array
    variance: Array

    @classmethod
    def empty(cls, *shape: int) -> "Moments":
        zeros = jnp.zeros(shape, jnp.float32)
        return cls(jnp.zeros((), jnp.float32), zeros, zeros)

    def including(self, rows: Array) -> "Moments":
        """Merges by differences, which keeps a small spread around a large mean exact."""
        samples = self.samples + len(rows)
        share = len(rows) / samples
        shift = rows.mean(0) - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * rows.var(0)
        return Moments(samples, self.mean + share * shift, variance)

    @property
    def deviation(self) -> Array:
        """The standard deviation, or 1 for what has not varied beyond rounding."""
        deviation = jnp.sqrt(self.variance)
        return jnp.where(deviation > 1e-6 * jnp.abs(self.mean) + 1e-12, deviation, 1)

    @property
    def root_mean_square(self) -> Array:
        """Or 1 for what has always been zero."""
        size = jnp.sqrt(self.variance + self.mean**2)
        return jnp.where(size > 1e-12, size, 1)
