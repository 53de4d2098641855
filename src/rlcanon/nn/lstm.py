"""Long short-term memory, with one bias vector for each gate."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.nn.dense import Dense, Init, fan_in_uniform
from rlcanon.nn.layer import Layer
from rlcanon.nn.network import restarted

Memory = tuple[Array, Array]  # the hidden state and the cells


class LSTM(Layer):
    """One product gives all the gates, which is the quickest way to take a single step."""

    gates: Dense  # input, forget, candidate, output

    def __init__(self, inputs: int, cells: int, key: Array, init: Init = fan_in_uniform) -> None:
        self.gates = Dense(inputs + cells, 4 * cells, key, init)

    @property
    def cells(self) -> int:
        return self.gates.weight.shape[1] // 4

    @property
    def label(self) -> str:
        return f"LSTM {self.cells}"

    def start(self, batch: int) -> Memory:
        zeros = jnp.zeros((batch, self.cells), jnp.float32)
        return zeros, zeros

    def __call__(self, memory: Memory, x: Array) -> tuple[Memory, Array]:
        hidden, cell = memory
        return _gated(self.gates(jnp.concatenate([x, hidden], axis=-1)), cell)


class SequenceLSTM(LSTM):
    """Keeps apart the gates' share from the inputs, which is one product for a whole sequence."""

    feedback: Array

    def __init__(self, inputs: int, cells: int, key: Array) -> None:
        super().__init__(inputs, cells, key)
        from_inputs, self.feedback = jnp.split(self.gates.weight, [inputs])
        self.gates = eqx.tree_at(lambda gates: gates.weight, self.gates, from_inputs)

    def __call__(self, memory: Memory, x: Array) -> tuple[Memory, Array]:
        return self._advance(memory, self.gates(x))

    def unroll(self, memory: Memory, x: Array, first: Array) -> tuple[Memory, Array]:
        """Along [time, batch], starting afresh wherever `first` is set."""
        driven = self.gates(x.reshape(first.size, -1)).reshape(*first.shape, -1)
        fresh = self.start(first.shape[1])

        def step(memory: Memory, now: tuple[Array, Array]) -> tuple[Memory, Array]:
            return self._advance(restarted(memory, fresh, now[1]), now[0])

        return jax.lax.scan(step, memory, (driven, first))

    def _advance(self, memory: Memory, driven: Array) -> tuple[Memory, Array]:
        hidden, cell = memory
        return _gated(driven + hidden @ self.feedback, cell)


def _gated(gates: Array, cell: Array) -> tuple[Memory, Array]:
    i, f, g, o = jnp.split(gates, 4, axis=-1)
    cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
    hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
    return (hidden, cell), hidden
