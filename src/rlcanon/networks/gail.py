"""The three networks of adversarial imitation (Ho and Ermon, 2016), all 100-100 with tanh."""

import equinox as eqx
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.networks.forms import GLOROT, ActionValue, Gaussian, StateValue
from rlcanon.nn.chain import Chain, dense, join, linear
from rlcanon.nn.initialisers import glorot, small_glorot, zeros

_HIDDEN = [dense(100, "tanh", glorot)] * 2


class Gail(Gaussian):
    choices = (
        "The policy, the discriminator and the value share this shape, but no weights.",
        GLOROT,
        "The output layer starts a tenth as large.",
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array, continuous: bool = True) -> None:
        body = Chain((inputs.size,), key, *_HIDDEN)
        super().__init__(body, outputs, key, small_glorot, continuous)


class GailDiscriminator(ActionValue):
    """The logit that a step is the expert's. Discrete actions are given one-hot."""

    choices = (
        "As in the authors' code, the output layer starts at zero, and with discrete actions "
        "(`continuous=False`) it sees the state alone and has one logit for each action.",
        GLOROT,
    )

    continuous: bool = eqx.field(static=True)

    def __init__(self, inputs: Inputs, outputs: int, key: Array, continuous: bool = True) -> None:
        if continuous:
            self.chain = Chain((inputs.size,), key, join(outputs), *_HIDDEN, linear(1, zeros))
        else:
            self.chain = Chain((inputs.size,), key, *_HIDDEN, linear(outputs, zeros))
        self.continuous = continuous

    def __call__(self, features: Features, action: Array) -> Array:
        if self.continuous:
            return super().__call__(features, action)
        return (self.chain(features.flat()) * action).sum(-1)


class GailValue(StateValue):
    choices = (GLOROT,)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        self.chain = Chain((inputs.size,), key, *_HIDDEN, linear(1, glorot))
