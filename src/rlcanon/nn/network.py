"""The contract between a network and the agents that train it."""

from typing import Any, ClassVar

import equinox as eqx
from jax import Array

from rlcanon.core.features import Features


class Network(eqx.Module):
    """Maps a batch of features to `[batch, outputs]`, before any squashing or softmax.

    It is built as `Network(inputs, outputs, key)`. If the constructor also takes `hidden` or
    `activation`, it is given those settings. A feed-forward network defines `__call__`; a
    recurrent one sets `recurrent` and defines `start` and `step`.
    """

    recurrent: ClassVar[bool] = False

    def __call__(self, features: Features) -> Array:
        raise NotImplementedError

    def start(self, batch: int) -> Any:
        """The memory at the start of an episode, each array with a leading batch axis."""
        return ()

    def step(self, memory: Any, features: Features) -> tuple[Any, Array]:
        return memory, self(features)
