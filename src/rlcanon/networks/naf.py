"""Normalised advantage functions (Gu and others, 2016), and the DDPG that they were compared to."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.networks.forms import ActionValue, Feedforward
from rlcanon.nn.chain import Chain, dense, join, perceptron
from rlcanon.nn.layer import children
from rlcanon.nn.network import Network


class Naf(Network):
    """Calling it gives the best action before its tanh."""

    choices = (
        "The value, the mean and the matrix have a network each, with no shared trunk.",
        "The mean passes through tanh, so that the best action lies within the bounds.",
        "The logarithm of the matrix's diagonal is kept within 10 of zero, so it cannot overflow.",
        "There is no batch norm, which the paper switches on or off by task.",
    )

    mean: Chain
    state_value: Chain
    triangle: Chain

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        sizes = outputs, 1, outputs * (outputs + 1) // 2
        self.mean, self.state_value, self.triangle = (
            Chain((inputs.size,), own_key, *perceptron(200, 200, size))
            for size, own_key in zip(sizes, children(key, 3), strict=True)
        )

    def __call__(self, features: Features) -> Array:
        return self.mean(features.flat())

    def value(self, features: Features) -> Array:
        return self.state_value(features.flat())[:, 0]

    def factor(self, features: Features) -> Array:
        """The lower-triangular L of the advantage's precision matrix, L L^T."""
        entries, size = self.triangle(features.flat()), self.mean.size
        rows, columns = np.tril_indices(size)
        entries = jnp.where(rows == columns, jnp.exp(entries.clip(-10, 10)), entries)
        return (
            jnp.zeros((len(entries), size, size), entries.dtype).at[:, rows, columns].set(entries)
        )

    def q(self, features: Features, action: Array) -> Array:
        miss = action - jnp.tanh(self(features))
        whitened = jnp.einsum("bi,bij->bj", miss, self.factor(features))
        return self.value(features) - (whitened**2).sum(-1) / 2

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self.q(features, action)


class NafDdpg(Feedforward):
    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        super().__init__(Chain((inputs.size,), key, dense(200), dense(200)), outputs, key)


class NafDdpgCritic(ActionValue):
    choices = ("The action joins at the second layer, as in ddpg-critic.",)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        self.chain = Chain((inputs.size,), key, dense(200), join(outputs), *perceptron(200, 1))
