"""Networks of no particular paper, which take any observation."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.errors import UsageError
from rlcanon.core.features import Features, Inputs
from rlcanon.nn.dense import Stack
from rlcanon.nn.lstm import LSTM
from rlcanon.nn.network import Network


class Mlp(Network):
    stack: Stack

    def __init__(
        self,
        inputs: Inputs,
        outputs: int,
        key: Array,
        hidden: tuple[int, ...] = (64, 64),
        activation: str = "relu",
    ) -> None:
        self.stack = Stack((inputs.size, *hidden, outputs), key, activation)

    def __call__(self, features: Features) -> Array:
        return self.stack(features.flat())


class Lstm(Network):
    """An LSTM of the first hidden width, then dense layers of the others."""

    recurrent: ClassVar[bool] = True
    lstm: LSTM
    stack: Stack

    def __init__(
        self,
        inputs: Inputs,
        outputs: int,
        key: Array,
        hidden: tuple[int, ...] = (64,),
        activation: str = "relu",
    ) -> None:
        if not hidden:
            raise UsageError("The lstm network needs at least one width in --hidden.")
        keys = jax.random.split(key)
        self.lstm = LSTM(inputs.size, hidden[0], keys[0])
        self.stack = Stack((*hidden, outputs), keys[1], activation)

    def start(self, batch: int) -> Any:
        return self.lstm.start(batch)

    def step(self, memory: Any, features: Features) -> tuple[Any, Array]:
        memory, hidden = self.lstm(memory, features.flat())
        return memory, self.stack(hidden)


class Linear(Network):
    """One matrix with no bias, starting from zero."""

    choices = ("It has no bias, and starts at zero.",)

    weight: Array

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        self.weight = jnp.zeros((inputs.size, outputs), jnp.float32)

    def __call__(self, features: Features) -> Array:
        return features.flat() @ self.weight
