"""Slate Markov decision processes (Sunehag and others, 2015).

A slate is the features of its items, end to end, and `outputs` is its length.
"""

from jax import Array

from rlcanon.core.features import Inputs
from rlcanon.networks.forms import ActionValue, Feedforward
from rlcanon.nn.chain import Chain, dense, join, perceptron

_UNSTATED = (
    "The table gives no sizes or activation. These are for slates of 10 items with 100 features "
    "each, and ReLU.",
)


class Slate(Feedforward):
    """The features of an ideal item for each slot, near which the search looks."""

    choices = _UNSTATED

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        super().__init__(Chain((inputs.size,), key, dense(25), dense(25)), outputs, key)


class SlateCritic(ActionValue):
    choices = _UNSTATED

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        self.chain = Chain((inputs.size,), key, join(outputs), *perceptron(100, 100, 1))
