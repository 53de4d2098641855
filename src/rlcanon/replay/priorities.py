"""Drawing in proportion to priorities (Schaul and others, 2016), by a wide and shallow sum tree."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core import keys

_WIDEST = 64  # a level costs a few kernels whatever its width, so few wide levels beat many


class Priorities(NamedTuple):
    levels: tuple[Array, ...]  # [node, child] from the root down; the last holds the priorities
    largest: Array  # so far; a new row gets it, and so is soon drawn

    @classmethod
    def empty(cls, capacity: int) -> "Priorities":
        depth = max(1, math.ceil(math.log(capacity, _WIDEST)))
        width = int(capacity ** (1 / depth)) + 1
        levels = tuple(jnp.zeros((width**level, width), jnp.float32) for level in range(depth))
        return cls(levels, jnp.float32(1))

    def changed(self, rows: Array, values: Array) -> "Priorities":
        levels, largest = [], jnp.maximum(self.largest, values.max())
        for level in reversed(self.levels):
            rows, child = jnp.divmod(rows, level.shape[1])
            levels.append(level.at[rows, child].set(values))
            values = levels[-1][rows].sum(-1)  # afresh, so that rounding errors never pile up
        return Priorities(tuple(reversed(levels)), largest)

    def draw(self, key: Array, count: int) -> tuple[Array, Array]:
        """Rows, and their priorities."""
        width, rows = self.levels[0].shape[1], jnp.zeros(count, jnp.int32)
        luck = jax.random.uniform(keys.philox(key), (len(self.levels), count, 1), jnp.float32)
        for level, share in zip(self.levels, luck, strict=True):
            children = level[rows]
            running = jnp.matmul(children, np.tri(width, dtype=np.float32).T, precision="highest")
            reached = running >= share * running.max(-1, keepdims=True)
            rows = rows * width + (reached & (children > 0)).argmax(-1).astype(jnp.int32)
        return rows, self.levels[-1].ravel()[rows]
