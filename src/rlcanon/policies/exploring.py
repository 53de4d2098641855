"""Policies that exist only in training."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.contracts import Policy
from rlcanon.core.records import Obs


class GaussianNoise(Policy):
    """Adds noise to continuous actions, and acts uniformly at random while warming up."""

    inner: Policy
    deviation: float
    warming_up: Array

    def start(self, slots: Array) -> Any:
        return self.inner.start(slots)

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        memory, action, extras = self.inner(memory, obs, keys.child(key, 0))
        noise = jax.random.normal(keys.philox(keys.child(key, 1)), action.shape, action.dtype)
        uniform = jax.lax.erf(noise / 2**0.5)  # the same draw, through its own distribution
        noisy = jnp.clip(action + self.deviation * noise, -1, 1)
        return memory, jnp.where(self.warming_up, uniform, noisy), extras
