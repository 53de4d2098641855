"""The visuomotor policy (Levine and others, 2015)."""

from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.networks.forms import image, image_shape
from rlcanon.nn.attention import SpatialSoftmax
from rlcanon.nn.chain import Chain, conv, join, perceptron
from rlcanon.nn.layer import children
from rlcanon.nn.network import Network


class Visuomotor(Network):
    choices = (
        "The table's 64 feature points are 32, with two coordinates each, here in [-1, 1].",
        "The first layer starts at random; the paper's starts from an ImageNet model.",
    )

    vision: Chain
    softmax: SpatialSoftmax
    motor: Chain

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        keys = children(key)
        self.vision = Chain(image_shape(inputs), keys[0], conv(64, 7, 2), conv(32, 5), conv(32, 5))
        self.softmax = SpatialSoftmax()
        self.motor = Chain((32, 2), keys[1], join(inputs.vector), *perceptron(40, 40, outputs))

    def points(self, features: Features) -> Array:
        """[batch, 32, 2], from which pre-training regresses the object's pose."""
        return self.softmax(self.vision(image(features)))

    def __call__(self, features: Features) -> Array:
        return self.motor(self.points(features), features.vector)
