"""The closed set of policies that a file can hold."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from rlcanon.core.actions import Actions, Choices
from rlcanon.core.contracts import Policy
from rlcanon.core.features import Inputs
from rlcanon.core.records import Obs
from rlcanon.core.spec import Spec
from rlcanon.networks.blueprint import Blueprint
from rlcanon.nn.network import Network

STANDARD_REACH = 10.0


class Greedy(Policy):
    """The network's own choice: its outputs through tanh, or its largest legal output."""

    network: Network
    blueprint: Blueprint = eqx.field(static=True)
    actions: Actions = eqx.field(static=True)

    @classmethod
    def new(cls, spec: Spec, blueprint: Blueprint, key: Array) -> "Greedy":
        network = blueprint.build(Inputs.of(spec.observations), spec.actions.outputs, key)
        return cls(network, blueprint, spec.actions)

    def start(self, slots: Array) -> Any:
        return self.network.start(len(slots))

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        memory, outputs = self.network.step(memory, obs.value)
        return memory, best(self.actions, outputs, obs.mask), ()


class Standardised(Policy):
    """Shows its inner policy observations as they were scaled in training."""

    inner: Policy
    mean: Array
    deviation: Array

    def start(self, slots: Array) -> Any:
        return self.inner.start(slots)

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        return self.inner(memory, standardise(obs, self.mean, self.deviation), key)


def standardise(obs: Obs, mean: Array, deviation: Array) -> Obs:
    vector = jnp.clip((obs.value.vector - mean) / deviation, -STANDARD_REACH, STANDARD_REACH)
    return obs._replace(value=obs.value._replace(vector=vector))


def best(actions: Actions, outputs: Array, mask: Array | None) -> Array:
    if not isinstance(actions, Choices):
        return jnp.tanh(outputs)
    if mask is not None:
        outputs = jnp.where(mask, outputs, -jnp.inf)
    choices = jnp.split(outputs, actions.offsets[1:], axis=-1)
    return jnp.stack([values.argmax(-1) for values in choices], axis=-1).astype(jnp.int32)
