"""Dueling heads (Wang and others, 2016) on any network."""

from typing import Any

from jax import Array

from rlcanon.core.features import Features
from rlcanon.nn.network import Network


class Dueling(Network):
    """Q = V + A - mean A, where V is the inner network's last output and A all the others."""

    inner: Network

    def __call__(self, features: Features) -> Array:
        return _combined(self.inner(features))

    def start(self, batch: int) -> Any:
        return self.inner.start(batch)

    def step(self, memory: Any, features: Features) -> tuple[Any, Array]:
        memory, outputs = self.inner.step(memory, features)
        return memory, _combined(outputs)

    def unroll(self, memory: Any, features: Features, first: Array) -> tuple[Any, Array]:
        memory, outputs = self.inner.unroll(memory, features, first)
        return memory, _combined(outputs)


def _combined(outputs: Array) -> Array:
    advantages, value = outputs[..., :-1], outputs[..., -1:]
    return value + advantages - advantages.mean(-1, keepdims=True)
