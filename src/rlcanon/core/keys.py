"""Random keys that cost nothing to derive.

A key is the two words that key a counter-based generator, which is a block cipher: keys that
differ at all give unrelated streams, so a child need only be distinct. On a CPU each use of JAX's
default generator, `jax.random.split` included, is a loop of a dozen kernels, which is slow to
compile and outweighs a small network. These keys work with all of `jax.random` even so.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

_ODD = np.array([0x9E3779B1, 0x85EBCA77], np.uint32)


def from_seed(seed: int, stream: int = 0) -> np.ndarray:
    return np.random.SeedSequence([seed, stream]).generate_state(2)


def child(key: Any, index: Any) -> Array:
    """One key for each index. A key is used either for its children or for drawing, not both."""
    return (
        jax.random.key_data(key) * _ODD
        + (jnp.asarray(index, jnp.uint32)[..., None] + 1) * _ODD[::-1]
    )


def philox(key: Any) -> Array:
    """The key for `jax.random` to draw with in one kernel."""
    return jax.random.wrap_key_data(jax.random.key_data(key), impl="philox4x32")


def following(key: Any) -> Array:
    """The next in a sequence of keys that repeats only after 2**64."""
    low = jnp.add(key[1], np.uint32(1))
    return jnp.stack([key[0] + (low == 0), low])
