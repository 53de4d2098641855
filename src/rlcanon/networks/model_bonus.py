"""The autoencoder behind the exploration bonus of Stadie and others (2015)."""

from typing import Any

from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.nn.chain import Chain, perceptron
from rlcanon.nn.network import Architecture


class ModelBonusAutoencoder(Architecture):
    choices = (
        "The table's eighth layer is the reconstruction, which is linear; the others have ReLU.",
        "The code is the sixth layer, of 500 units. `layer=4` gives the bottleneck.",
    )

    chain: Chain

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        layers = perceptron(1000, 500, 250, 128, 250, 500, 1000, inputs.size)
        self.chain = Chain((inputs.size,), key, *layers)

    def __call__(self, features: Features) -> Array:
        """The reconstruction of `features.flat()`."""
        return self.chain(features.flat())

    def encode(self, features: Features, layer: int = 6) -> Array:
        return self.chain(features.flat(), depth=layer)

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self(features)
