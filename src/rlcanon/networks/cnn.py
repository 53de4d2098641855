"""A convolutional network of no particular paper, which fits itself to any images."""

import math

import jax.numpy as jnp
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.nn.chain import Chain, Link, Shape, conv
from rlcanon.nn.convolution import Window
from rlcanon.nn.dense import Stack
from rlcanon.nn.layer import children
from rlcanon.nn.network import Network, Unsuited

LARGE, SMALL = 64, 12  # the sides at which a stride of 4, and then of 2, is taken


class Cnn(Network):
    """Convolutions over each image, then dense layers over all of them and the vector."""

    choices = (
        "Along each axis, kernels are 8 at stride 4 from 64 pixels up, 4 at stride 2 from 12 up, "
        "and otherwise 3. There are at least three layers, padded so that every pixel is seen. "
        "At 84x84 they are those of dqn-2015; an image of fewer than 64x64 gets half the filters.",
    )

    encoders: tuple[Chain, ...]
    stack: Stack

    def __init__(
        self,
        inputs: Inputs,
        outputs: int,
        key: Array,
        hidden: tuple[int, ...] = (64, 64),
        activation: str = "relu",
    ) -> None:
        if not inputs.images:
            raise Unsuited("needs an image, and these observations have none. Use mlp")
        key, *keys = children(key, 1 + len(inputs.images))
        self.encoders = tuple(
            Chain(image, own_key, *_convolutions(image, activation))
            for image, own_key in zip(inputs.images, keys, strict=True)
        )
        size = sum(encoder.size for encoder in self.encoders) + inputs.vector
        self.stack = Stack((size, *hidden, outputs), key, activation)

    def __call__(self, features: Features) -> Array:
        pairs = zip(self.encoders, features.images, strict=True)
        codes = [encoder(image).reshape(len(image), -1) for encoder, image in pairs]
        return self.stack(jnp.concatenate([*codes, features.vector], axis=-1))


def _convolutions(image: Shape, activation: str) -> list[Link]:
    size = image[0], image[1]
    links: list[Link] = []
    filters = 32 if math.prod(size) >= LARGE**2 else 16
    while len(links) < 3 or max(size) >= SMALL:
        window = Window(*zip(_along(size[0]), _along(size[1]), strict=True))
        links.append(conv(2 * filters if links else filters, *window, then=activation))
        size = window.places(size)
    return links


def _along(length: int) -> tuple[int, int, int]:
    """The kernel, stride and padding for one axis."""
    kernel, stride = (8, 4) if length >= LARGE else (4, 2) if length >= SMALL else (3, 1)
    kernel = min(kernel, length)
    return kernel, stride, (kernel - length) % stride
