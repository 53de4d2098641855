"""The policies of TRPO (Schulman and others, 2015), and of the benchmark that followed it."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.networks.forms import GLOROT, Feedforward, Gaussian, Recurrent, seeing
from rlcanon.nn.chain import Chain, conv, dense, linear
from rlcanon.nn.initialisers import glorot, small_glorot

_START = GLOROT, "The output layer starts a tenth as large, as in the author's later code."


class TrpoSwimmer(Gaussian):
    choices = (
        "There is one hidden layer, of tanh. The paper's counts (364, 4,806 and 8,206) fit "
        "neither one nor two layers of its stated widths.",
        *_START,
    )
    width: ClassVar[int] = 30

    def __init__(self, inputs: Inputs, outputs: int, key: Array, continuous: bool = True) -> None:
        body = Chain((inputs.size,), key, dense(self.width, "tanh", glorot))
        super().__init__(body, outputs, key, small_glorot, continuous)


class TrpoHopper(TrpoSwimmer):
    """Also Walker's."""

    width = 50


class TrpoAtari(Feedforward):
    choices = (
        "The input (the screen at a quarter of its size), the 4x4 kernels and the 8 logits (3, 3 "
        "and 2, for the joystick's two axes and its button) are inferred: they give the paper's "
        "33,500 parameters exactly.",
        "The activation is ReLU.",
        *_START,
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        body = seeing(inputs, key, [conv(16, 4, 2, init=glorot)] * 2, dense(20, init=glorot))
        super().__init__(body, outputs, key, small_glorot)


class Benchmark(Gaussian):
    choices = ("The third hidden layer is linear, as the table's wording has it.", GLOROT)

    def __init__(self, inputs: Inputs, outputs: int, key: Array, continuous: bool = True) -> None:
        layers = dense(100, "tanh", glorot), dense(50, "tanh", glorot), linear(25, glorot)
        super().__init__(Chain((inputs.size,), key, *layers), outputs, key, glorot, continuous)


class BenchmarkLstm(Recurrent):
    choices = (
        "Its input is the observation with the previous action, here 2 numbers and 1.",
        "It is the table's LSTM; the authors' Theano code has a GRU.",
    )

    log_deviation: Array | None

    def __init__(self, inputs: Inputs, outputs: int, key: Array, continuous: bool = True) -> None:
        super().__init__(Chain((inputs.size,), key), 32, outputs, key)
        self.log_deviation = jnp.zeros(outputs, jnp.float32) if continuous else None

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return super().rehearse(features, action, key), self.log_deviation
