"""Choosing among moves. A move is one whole action, however many choices that holds."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core.actions import Choices


def every_move(actions: Choices) -> np.ndarray:
    """[move, choice]."""
    return np.indices(actions.counts, np.int32).reshape(actions.size, -1).T


def best_legal(actions: Choices, scores: Array, mask: Array | None) -> Array:
    """The action of the legal move that scores most."""
    moves = every_move(actions)
    if mask is not None:
        scores = jnp.where(mask[:, moves + actions.offsets].all(-1), scores, -jnp.inf)
    return jnp.asarray(moves)[scores.argmax(-1)]
