"""Choosing among moves. A move is one whole action, however many choices that holds."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core import keys
from rlcanon.core.actions import Choices


def every_move(actions: Choices) -> np.ndarray:
    """[move, choice]."""
    return np.indices(actions.counts, np.int32).reshape(actions.size, -1).T


def best_legal(
    actions: Choices, scores: Array, mask: Array | None, key: Array | None = None
) -> Array:
    """The action of the legal move that scores most: of equals the first, or with a key, any."""
    moves = every_move(actions)
    if mask is not None:
        scores = jnp.where(mask[:, moves + actions.offsets].all(-1), scores, -jnp.inf)
    if key is not None:
        luck = jax.random.uniform(keys.philox(key), scores.shape, jnp.float32)
        scores = jnp.where(scores == scores.max(-1, keepdims=True), luck, -1)
    return jnp.asarray(moves)[scores.argmax(-1)]
