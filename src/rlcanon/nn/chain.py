"""Layers one after another, written as a paper lists them. Each works out its own input size.

    Chain((84, 84, 4), key, conv(16, 8, 4), conv(32, 4, 2), dense(256), linear(18))

`then` names the activation after a layer: ReLU unless it says otherwise, as in the papers.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from rlcanon.nn.batch_norm import BatchNorm
from rlcanon.nn.convolution import Conv, MaxPool, TransposedConv, Upsample, Window
from rlcanon.nn.correlation import Pair
from rlcanon.nn.dense import ACTIVATIONS, Dense, Init, fan_in_uniform
from rlcanon.nn.layer import Layer, children
from rlcanon.nn.network import Unsuited

Shape = tuple[int, ...]


class Link(NamedTuple):
    """A layer that does not yet know its input."""

    build: Callable[[Shape, Array], tuple[Any, Shape]]  # gives the layer and its output's shape
    then: str | None = None
    window: Window | None = None  # if it slides over an image


class Chain(eqx.Module):
    layers: tuple[Any, ...]
    activations: tuple[str | None, ...] = eqx.field(static=True)
    takes_images: bool = eqx.field(static=True)
    shape: Shape = eqx.field(static=True)  # of one output

    def __init__(self, shape: Shape, key: Array, *links: Link) -> None:
        self.takes_images = len(shape) == 3
        if self.takes_images:
            require_room(shape, links)
        layers = []
        for link, own_key in zip(links, children(key, len(links)), strict=True):
            layer, shape = link.build(shape, own_key)
            layers.append(layer)
        self.layers, self.shape = tuple(layers), shape
        self.activations = tuple(link.then for link in links)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __call__(self, x: Array, joined: Array | None = None, depth: int | None = None) -> Array:
        """`joined` is the vector that enters at the chain's `join`; `depth` stops it early."""
        for layer, activation in zip(self.layers[:depth], self.activations, strict=False):
            x = _activated(_applied(layer, x, joined), activation)
        return x

    def training(self, x: Array, joined: Array | None = None) -> tuple["Chain", Array]:
        """On the batch's own statistics; also gives the chain that has taken them in."""
        layers = []
        for layer, activation in zip(self.layers, self.activations, strict=True):
            if isinstance(layer, BatchNorm):
                layer, x = layer.training(x)
            else:
                x = _applied(layer, x, joined)
            x = _activated(x, activation)
            layers.append(layer)
        return eqx.tree_at(lambda chain: chain.layers, self, tuple(layers)), x


def _applied(layer: Any, x: Array, joined: Array | None) -> Array:
    if isinstance(layer, Join):
        return layer(x, joined)
    return layer(x.reshape(len(x), -1) if isinstance(layer, Dense) else x)


def _activated(x: Array, activation: str | None) -> Array:
    return x if activation is None else ACTIVATIONS[activation](x)


def require_room(image: Shape, links: Sequence[Link]) -> None:
    least = (1, 1)
    for link in reversed(links):
        least = link.window.span(least) if link.window else least
    if image[0] < least[0] or image[1] < least[1]:
        raise Unsuited(
            f"needs an image of at least {least[0]}x{least[1]} pixels, and this one is "
            f"{image[0]}x{image[1]}. The cnn network takes any size"
        )


class Join(Layer):
    """Flattens its input and appends a vector."""

    width: int = eqx.field(static=True)

    @property
    def label(self) -> str:
        return f"join {self.width}" if self.width else "flatten"

    def __call__(self, x: Array, vector: Array | None) -> Array:
        x = x.reshape(len(x), -1)
        return x if vector is None else jnp.concatenate([x, vector], axis=-1)


class Reshape(Layer):
    shape: Shape = eqx.field(static=True)

    @property
    def label(self) -> str:
        return "reshape"

    def __call__(self, x: Array) -> Array:
        return x.reshape(len(x), *self.shape)


class Crop(Layer):
    size: Pair = eqx.field(static=True)

    @property
    def label(self) -> str:
        return "crop"

    def __call__(self, images: Array) -> Array:
        return images[:, : self.size[0], : self.size[1]]


def dense(
    units: int, then: str | None = "relu", init: Init = fan_in_uniform, bias: bool = True
) -> Link:
    def build(shape: Shape, key: Array) -> tuple[Dense, Shape]:
        return Dense(math.prod(shape), units, key, init, bias), (units,)

    return Link(build, then)


def linear(units: int, init: Init = fan_in_uniform) -> Link:
    return dense(units, None, init)


def perceptron(
    *widths: int, then: str = "relu", init: Init = fan_in_uniform, last: Init | None = None
) -> list[Link]:
    """Dense layers, of which the last is linear."""
    return [*(dense(n, then, init) for n in widths[:-1]), linear(widths[-1], last or init)]


def conv(
    filters: int,
    kernel: int | Pair,
    stride: int | Pair = 1,
    padding: int | Pair = 0,
    then: str | None = "relu",
    init: Init = fan_in_uniform,
    bias: bool = True,
) -> Link:
    window = Window.of(kernel, stride, padding)

    def build(shape: Shape, key: Array) -> tuple[Conv, Shape]:
        layer = Conv(shape[2], filters, window, key, init, bias)
        return layer, (*window.places((shape[0], shape[1])), filters)

    return Link(build, then, window)


def conv_1d(filters: int, kernel: int, init: Init = fan_in_uniform) -> Link:
    """Along signals of shape [length, channels]."""

    def build(shape: Shape, key: Array) -> tuple[Conv, Shape]:
        layer, out = conv(filters, (1, kernel), init=init).build((1, *shape), key)
        return layer, out[1:]

    return Link(build, "relu")


def transposed(
    filters: int, window: Window, then: str | None = "relu", init: Init = fan_in_uniform
) -> Link:
    def build(shape: Shape, key: Array) -> tuple[TransposedConv, Shape]:
        layer = TransposedConv(shape[2], filters, window, key, init)
        return layer, (*window.span((shape[0], shape[1])), filters)

    return Link(build, then)


def seed_size(image: Shape, windows: Sequence[Window]) -> Pair:
    """The fewest places from which these transposed convolutions, in turn, cover the image."""
    size = image[0], image[1]
    for window in reversed(windows):
        rounded_up = size[0] + window.stride[0] - 1, size[1] + window.stride[1] - 1
        rows, columns = window.places(rounded_up)
        size = max(rows, 1), max(columns, 1)
    return size


def max_pool(size: int) -> Link:
    def build(shape: Shape, key: Array) -> tuple[MaxPool, Shape]:
        return MaxPool(size), (shape[0] // size, shape[1] // size, shape[2])

    return Link(build, window=Window.of(size, size))


def upsample(size: int) -> Link:
    return Link(lambda shape, key: (Upsample(size), (shape[0] * size, shape[1] * size, shape[2])))


def batch_norm(then: str | None = "relu") -> Link:
    return Link(lambda shape, key: (BatchNorm(shape[-1]), shape), then)


def join(width: int) -> Link:
    return Link(lambda shape, key: (Join(width), (math.prod(shape) + width,)))


def reshape(*new: int) -> Link:
    return Link(lambda shape, key: (Reshape(new), new))


def crop(image: Shape) -> Link:
    """Cuts a decoder's output down to an image whose size its strides cannot reach exactly."""
    return Link(lambda shape, key: (Crop((image[0], image[1])), (*image[:2], shape[2])))
