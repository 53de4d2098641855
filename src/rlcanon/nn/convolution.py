"""Layers over images, which are [batch, height, width, channels]."""

from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from rlcanon.nn.correlation import Pair, correlate, spread
from rlcanon.nn.dense import Init, fan_in_uniform
from rlcanon.nn.layer import Layer


class Window(NamedTuple):
    """Each field is a height and a width. The padding is on both sides."""

    kernel: Pair
    stride: Pair
    padding: Pair

    @classmethod
    def of(cls, kernel: int | Pair, stride: int | Pair = 1, padding: int | Pair = 0) -> "Window":
        return cls(*((n, n) if isinstance(n, int) else n for n in (kernel, stride, padding)))

    def places(self, image: Pair) -> Pair:
        """How many times it fits down and across the image."""
        rows, columns = ((n + 2 * p - k) // s + 1 for n, k, s, p in zip(image, *self, strict=True))
        return rows, columns

    def span(self, places: Pair) -> Pair:
        """The smallest image that it fits so many times."""
        height, width = ((n - 1) * s + k - 2 * p for n, k, s, p in zip(places, *self, strict=True))
        return max(height, 1), max(width, 1)

    def __str__(self) -> str:
        def spell(pair: Pair) -> str:
            return str(pair[0]) if pair[0] == pair[1] else f"{pair[0]}x{pair[1]}"

        stride = f"/{spell(self.stride)}" if self.stride != (1, 1) else ""
        padding = f" pad {spell(self.padding)}" if any(self.padding) else ""
        return f"{self.kernel[0]}x{self.kernel[1]}{stride}{padding}"


class Conv(Layer):
    weight: Array  # [height, width, inputs, filters]
    bias: Array | None
    window: Window = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        filters: int,
        window: Window,
        key: Array,
        init: Init = fan_in_uniform,
        bias: bool = True,
    ) -> None:
        self.weight, drawn = init(key, (*window.kernel, inputs, filters))
        self.bias = drawn if bias else None
        self.window = window

    @property
    def label(self) -> str:
        return f"conv {self.weight.shape[3]} of {self.window}"

    def __call__(self, images: Array) -> Array:
        """Also takes signals, [batch, length, channels], if its kernel is one high."""
        if images.ndim == 3:
            return self(images[:, None])[:, 0]
        rows, columns = self.window.padding
        images = jnp.pad(images, ((0, 0), (rows, rows), (columns, columns), (0, 0)))
        maps = correlate(images, self.weight, self.window.stride)
        return maps if self.bias is None else maps + self.bias


class TransposedConv(Layer):
    """Runs the `Conv` of the same window backwards, from few places to many."""

    weight: Array  # [inputs, height, width, filters], the order in which its gradient comes
    bias: Array
    window: Window = eqx.field(static=True)

    def __init__(
        self, inputs: int, filters: int, window: Window, key: Array, init: Init = fan_in_uniform
    ) -> None:
        weight, self.bias = init(key, (*window.kernel, inputs, filters))
        self.weight, self.window = jnp.moveaxis(weight, 2, 0), window

    @property
    def label(self) -> str:
        return f"transposed conv {self.weight.shape[3]} of {self.window}"

    def __call__(self, maps: Array) -> Array:
        images = spread(maps, jnp.moveaxis(self.weight, 0, 3), self.window.stride)
        top, left = self.window.padding
        height, width = self.window.span((maps.shape[1], maps.shape[2]))
        return images[:, top : top + height, left : left + width] + self.bias


class MaxPool(Layer):
    """The largest of each square of pixels. Rows and columns left over are dropped."""

    size: int = eqx.field(static=True)

    @property
    def label(self) -> str:
        return f"max-pool {self.size}x{self.size}"

    def __call__(self, images: Array) -> Array:
        count, height, width, channels = images.shape
        rows, columns = height // self.size, width // self.size
        images = images[:, : rows * self.size, : columns * self.size]
        return images.reshape(count, rows, self.size, columns, self.size, channels).max((2, 4))


class Upsample(Layer):
    """Repeats each pixel over a square."""

    size: int = eqx.field(static=True)

    @property
    def label(self) -> str:
        return f"up-sample {self.size}x{self.size}"

    def __call__(self, images: Array) -> Array:
        return images.repeat(self.size, axis=1).repeat(self.size, axis=2)
