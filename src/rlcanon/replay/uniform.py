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
from rlcanon.replay.priorities import Priorities
from rlcanon.replay.rows import Rows

_USUAL_ROWS, _USUAL_BYTES = 1_000_000, 2e9


class Ring(NamedTuple):
    """Row `n` of all those ever written lies at `n % capacity`. Checkpoints save only new rows."""

    rows: Rows
    cursor: Array
    laps: Array
    priorities: Priorities | None = None

    @property
    def capacity(self) -> int:
        return self.rows.words.shape[0]

    @property
    def filled(self) -> Array:
        return jnp.where(self.laps > 0, self.capacity, self.cursor)

    def row_at(self, places: Any) -> Array:
        """Where the rows lie that have these ranks by age, oldest first."""
        return (jnp.where(self.laps > 0, self.cursor, 0) + places) % self.capacity

    def take(self, rows: Array) -> Any:
        return jax.tree.map(lambda x: x.at[rows].get(mode="promise_in_bounds"), self.rows).records


class Replay(Source):
    """With no `size`, it holds a million transitions, or as many as fit in 2 GB."""

    size: int | None = eqx.field(static=True)
    batch_size: int = eqx.field(static=True)

    def init(self, example: Step) -> Ring:
        block, rows = example.reward.size, _rows_of(example)
        size = self.size or min(_USUAL_ROWS, int(_USUAL_BYTES * block / size_in_bytes(rows)))
        capacity = -(-max(size, 1) // block) * block  # whole rounds, so that no write wraps
        rows = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape[1:]), x.dtype), rows)
        return Ring(rows, jnp.int32(0), jnp.int32(0))

    def add(self, state: Ring, experience: Step) -> Ring:
        block = experience.reward.size

        def write(rows: Array, new: Array) -> Array:
            return jax.lax.dynamic_update_slice_in_dim(rows, new, state.cursor, 0)

        full = state.cursor + block == state.capacity
        cursor = jnp.where(full, 0, state.cursor + block)
        rows = jax.tree.map(write, state.rows, _rows_of(experience))
        return state._replace(rows=rows, cursor=cursor, laps=state.laps + full)

    def draw(self, state: Ring, latest: Any, key: Array) -> Step:
        return state.take(whole_numbers(key, (1, self.batch_size), state.filled))


def whole_numbers(key: Array, shape: tuple[int, ...], below: Any) -> Array:
    bits, below = jax.random.bits(keys.philox(key), shape, jnp.uint32), jnp.uint32(below)
    # A remainder is uniform to within below / 2**32. The loop of one turn keeps XLA from fusing
    # the generator into the look-up, which would then wait for each row in turn.
    once = jnp.minimum(below, 1)
    return jax.lax.fori_loop(jnp.uint32(0), once, lambda _, bits: bits % below, bits)


def _rows_of(steps: Step) -> Rows:
    return Rows.of(jax.tree.map(lambda x: x.reshape(steps.reward.size, *x.shape[2:]), steps))
