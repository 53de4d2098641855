"""Long short-term memory, with one bias vector for each gate."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.nn.dense import Dense


class LSTM(eqx.Module):
    gates: Dense  # input, forget, candidate, output

    def __init__(self, inputs: int, cells: int, key: Array) -> None:
        self.gates = Dense(inputs + cells, 4 * cells, key)

    def start(self, batch: int) -> tuple[Array, Array]:
        zeros = jnp.zeros((batch, self.gates.weight.shape[1] // 4), jnp.float32)
        return zeros, zeros

    def __call__(self, memory: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], Array]:
        hidden, cell = memory
        i, f, g, o = jnp.split(self.gates(jnp.concatenate([x, hidden], axis=-1)), 4, axis=-1)
        cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
        hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
        return (hidden, cell), hidden
