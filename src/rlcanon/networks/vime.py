"""The policies, baselines and Bayesian dynamics of VIME (Houthooft and others, 2016)."""

import itertools
from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.core.keys import child
from rlcanon.networks.forms import GLOROT, Gaussian, StateValue
from rlcanon.nn.bayesian import BayesianDense
from rlcanon.nn.chain import Chain, dense, perceptron
from rlcanon.nn.dense import ACTIVATIONS, Dense
from rlcanon.nn.initialisers import glorot, zeros
from rlcanon.nn.layer import children
from rlcanon.nn.network import Architecture

PRIOR_DEVIATION = 0.5


class VimeClassic(Gaussian):
    choices = (GLOROT,)
    widths: ClassVar[tuple[int, ...]] = (32,)

    def __init__(self, inputs: Inputs, outputs: int, key: Array, continuous: bool = True) -> None:
        body = Chain((inputs.size,), key, *(dense(n, "tanh", glorot) for n in self.widths))
        super().__init__(body, outputs, key, glorot, continuous)


class VimeLocomotion(VimeClassic):
    widths = (64, 32)


class VimeClassicDynamics(Architecture):
    """Predicts the next state."""

    choices: ClassVar[tuple[str, ...]] = (
        "A weight is two parameters. Means start from N(0, 1), and deviations at the prior's 0.5.",
    )
    widths: ClassVar[tuple[int, ...]] = (32,)

    layers: tuple[BayesianDense, ...]
    activation: str = eqx.field(static=True)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        sizes = inputs.size + outputs, *self.widths, inputs.size
        pairs = zip(itertools.pairwise(sizes), children(key, len(sizes) - 1), strict=True)
        self.layers = tuple(BayesianDense(*shape, key, PRIOR_DEVIATION) for shape, key in pairs)
        self.activation = "relu"

    def __call__(self, features: Features, action: Array, key: Array | None = None) -> Array:
        """With a key, each row meets its own draw of the weights; without, their means."""
        x = features.plus(action).flat()
        for depth, layer in enumerate(self.layers):
            own_key = None if key is None else child(key, depth)
            x = layer(ACTIVATIONS[self.activation](x) if depth else x, own_key)
        return x

    def divergence(self) -> Array:
        """The KL divergence of the weights from their prior."""
        return jnp.stack([layer.divergence(PRIOR_DEVIATION) for layer in self.layers]).sum()

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self(features, action, key)


class VimeLocomotionDynamics(VimeClassicDynamics):
    choices = (
        *VimeClassicDynamics.choices,
        "The widths are the table's; the authors' SwimmerGather script has one layer of 32.",
    )
    widths = (64, 64)


class VimeClassicBaseline(StateValue):
    choices = (GLOROT,)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        self.chain = Chain((inputs.size,), key, *perceptron(32, 1, init=glorot))


class VimeLocomotionBaseline(Architecture):
    choices = (
        "It is rllab's: linear in the observation (clipped at 10), its square, and three powers "
        "of the time in hundreds of steps. It starts at zero.",
    )

    linear: Dense

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        self.linear = Dense(2 * inputs.size + 3, 1, key, zeros)

    def __call__(self, features: Features, time: Array) -> Array:
        return self.linear(self.regressors(features, time))[:, 0]

    @staticmethod
    def regressors(features: Features, time: Array) -> Array:
        """What least squares fits the returns to."""
        state, time = features.flat().clip(-10, 10), time[:, None] / 100
        return jnp.concatenate([state, state**2, time, time**2, time**3], axis=-1)

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self(features, jnp.arange(len(action)))
