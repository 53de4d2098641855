"""The lateral connection of progressive networks (Rusu and others, 2016)."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from rlcanon.nn.chain import Chain, Link, Shape, conv, dense
from rlcanon.nn.layer import Layer


class Adapter(Layer):
    """Scales what the earlier columns computed, projects it to one column's width, and maps it on.

    `shape` is that of each column's activations, and `onward` is the layer that they go through.
    """

    scales: Array
    chain: Chain

    def __init__(self, columns: int, shape: Shape, onward: Link, key: Array, scale: float) -> None:
        self.scales = jnp.full(columns, scale, jnp.float32)
        projection = conv(shape[-1], 1) if len(shape) == 3 else dense(shape[-1])
        self.chain = Chain((*shape[:-1], columns * shape[-1]), key, projection, onward)

    @property
    def label(self) -> str:
        return "lateral adapter"

    def __call__(self, earlier: Sequence[Array]) -> Array:
        scaled = [self.scales[column] * x for column, x in enumerate(earlier)]
        return self.chain(jnp.concatenate(scaled, axis=-1))
