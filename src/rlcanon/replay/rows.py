"""Records laid out for drawing at random."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


class Rows(eqx.Module):
    """A record's numbers lie side by side, so that drawing it misses the cache only once.

    Pictures and masks, which take a byte an entry, keep arrays of their own.
    """

    words: Array  # [rows, n] of uint32
    bulk: tuple[Array, ...]
    structure: Any = eqx.field(static=True)
    fields: tuple[tuple[tuple[int, ...], str], ...] = eqx.field(static=True)

    @staticmethod
    def of(records: Any) -> "Rows":
        """From a pytree of arrays, each with one leading axis."""
        leaves, structure = jax.tree.flatten(records)
        fields = tuple((leaf.shape[1:], leaf.dtype.name) for leaf in leaves)
        words, bulk = [], []
        for leaf, field in zip(leaves, fields, strict=True):
            if _is_bulk(*field):
                bulk.append(leaf)
            else:
                word = leaf.astype(jnp.int32) if leaf.dtype.itemsize == 1 else leaf
                words.append(word.view(jnp.uint32).reshape(len(leaf), -1))
        return Rows(jnp.concatenate(words, axis=-1), tuple(bulk), structure, fields)

    @property
    def records(self) -> Any:
        bulk, start, leaves = iter(self.bulk), 0, []
        for shape, dtype in self.fields:
            if _is_bulk(shape, dtype):
                leaves.append(next(bulk))
                continue
            word = self.words[..., start : (start := start + math.prod(shape))]
            leaf = word.view(jnp.int32).astype(dtype) if _bytes(dtype) == 1 else word.view(dtype)
            leaves.append(leaf.reshape(self.words.shape[:-1] + shape))
        return self.structure.unflatten(leaves)


def _bytes(dtype: str) -> int:
    return np.dtype(dtype).itemsize


def _is_bulk(shape: tuple[int, ...], dtype: str) -> bool:
    return _bytes(dtype) != 4 and (_bytes(dtype), math.prod(shape)) != (1, 1)
