"""Experience replay: a ring of transitions, drawn uniformly."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.compiling import size_in_bytes
from rlcanon.core.contracts import Source
from rlcanon.core.records import Step

_USUAL_ROWS, _USUAL_BYTES = 1_000_000, 2e9


class Ring(NamedTuple):
    """Row `n` of all those ever written lies at `n % capacity`. Checkpoints save only new rows."""

    rows: Any
    cursor: Array
    laps: Array

    @property
    def capacity(self) -> int:
        return jax.tree.leaves(self.rows)[0].shape[0]


class Replay(Source):
    """With no `size`, it holds a million transitions, or as many as fit in 2 GB."""

    size: int | None = eqx.field(static=True)
    batch_size: int = eqx.field(static=True)

    def init(self, example: Step) -> Ring:
        block = example.reward.size
        size = self.size or min(_USUAL_ROWS, int(_USUAL_BYTES * block / size_in_bytes(example)))
        capacity = -(-max(size, 1) // block) * block  # whole rounds, so that no write wraps
        rows = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape[2:]), x.dtype), example)
        return Ring(rows, jnp.int32(0), jnp.int32(0))

    def add(self, state: Ring, experience: Step) -> Ring:
        block = experience.reward.size

        def write(rows: Array, new: Array) -> Array:
            new = new.reshape(block, *rows.shape[1:]).astype(rows.dtype)
            return jax.lax.dynamic_update_slice_in_dim(rows, new, state.cursor, 0)

        full = state.cursor + block == state.capacity
        cursor = jnp.where(full, 0, state.cursor + block)
        return Ring(jax.tree.map(write, state.rows, experience), cursor, state.laps + full)

    def draw(self, state: Ring, latest: Any, key: Array) -> Step:
        filled = jnp.where(state.laps > 0, state.capacity, state.cursor).astype(jnp.uint32)
        # A remainder is uniform to within filled / 2**32, at half the cost of randint.
        picks = jax.random.bits(keys.philox(key), (1, self.batch_size), jnp.uint32) % filled
        return jax.tree.map(lambda rows: rows.at[picks].get(mode="promise_in_bounds"), state.rows)
