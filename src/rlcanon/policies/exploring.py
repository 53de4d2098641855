"""Policies that exist only in training."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.actions import Choices
from rlcanon.core.contracts import Policy
from rlcanon.core.records import Obs
from rlcanon.policies.kinds import best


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


class EpsilonGreedy(Policy):
    """Takes a random legal action with some chance. The inner policy's memory always advances."""

    inner: Policy
    epsilon: Array
    actions: Choices = eqx.field(static=True)

    def start(self, slots: Array) -> Any:
        return self.inner.start(slots)

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        memory, action, extras = self.inner(memory, obs, keys.child(key, 0))
        shape = (len(action), 1 + self.actions.outputs)
        luck = jax.random.uniform(keys.philox(keys.child(key, 1)), shape, jnp.float32)
        random = best(self.actions, luck[:, 1:], obs.mask)
        return memory, jnp.where(luck[:, :1] < self.epsilon, random, action), extras
