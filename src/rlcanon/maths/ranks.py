"""Scores by their order alone."""

import jax.numpy as jnp
from jax import Array


def centred_ranks(scores: Array) -> Array:
    """From -0.5 to 0.5. Equal scores share a rank, so that a tie favours nobody."""
    ordered = jnp.sort(scores)
    below = jnp.searchsorted(ordered, scores, side="left")
    not_above = jnp.searchsorted(ordered, scores, side="right")
    return (below + not_above - len(scores)).astype(jnp.float32) / (2 * (len(scores) - 1))
