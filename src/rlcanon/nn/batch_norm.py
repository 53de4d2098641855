"""Batch normalisation (Ioffe and Szegedy, 2015), over every axis but the last."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from rlcanon.nn.layer import Fixed, Layer

EPSILON = 1e-5
MOMENTUM = 0.1


class BatchNorm(Layer):
    """Calling it uses the running statistics, and only `training` moves them.

    They start as no change at all, so under an agent that never calls `training` this is a plain
    scale and shift.
    """

    scale: Array
    shift: Array
    mean: Fixed[Array]
    log_variance: Fixed[Array]  # with EPSILON; as a logarithm, no perturbation makes it negative

    def __init__(self, size: int) -> None:
        self.scale, self.shift = jnp.ones(size, jnp.float32), jnp.zeros(size, jnp.float32)
        self.mean, self.log_variance = (Fixed(jnp.zeros(size, jnp.float32)) for _ in range(2))

    @property
    def label(self) -> str:
        return "batch norm"

    def __call__(self, x: Array) -> Array:
        return self._normalised(x, self.mean.value, jnp.exp(self.log_variance.value))

    def training(self, x: Array) -> tuple["BatchNorm", Array]:
        """Uses the batch's own statistics, and also gives the layer that has taken them in."""
        rows = x.reshape(-1, x.shape[-1])
        mean, variance = rows.mean(0), rows.var(0)
        unbiased = variance * len(rows) / max(len(rows) - 1, 1) + EPSILON
        running_mean = (1 - MOMENTUM) * self.mean.value + MOMENTUM * mean
        running_variance = (1 - MOMENTUM) * jnp.exp(self.log_variance.value) + MOMENTUM * unbiased
        moved = Fixed(running_mean), Fixed(jnp.log(running_variance))
        layer = eqx.tree_at(lambda layer: (layer.mean, layer.log_variance), self, moved)
        return layer, self._normalised(x, mean, variance + EPSILON)

    def _normalised(self, x: Array, mean: Array, variance: Array) -> Array:
        return (x - mean) * (self.scale / jnp.sqrt(variance)) + self.shift
