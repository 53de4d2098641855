"""Action-conditional video prediction (Oh and others, 2015). Actions are one-hot."""

import math
from typing import Any, ClassVar

from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.networks.forms import image, sole_image_shape
from rlcanon.nn.action_transform import ActionTransform
from rlcanon.nn.chain import Chain, conv, crop, dense, reshape, seed_size, transposed
from rlcanon.nn.convolution import Window
from rlcanon.nn.initialisers import caffe_xavier, uniform, zero_bias
from rlcanon.nn.layer import children
from rlcanon.nn.lstm import LSTM, Memory
from rlcanon.nn.network import Architecture

_WINDOWS = Window.of(8, 2, (0, 1)), Window.of(6, 2, 1), Window.of(6, 2, 1), Window.of(4, 2)
_AS_CODED = (
    "The paddings, which the table omits, follow the authors' code. So do the initial weights: "
    "within 1 and 0.1 for the factors of the code and the action, 0.08 in an LSTM, and else Xavier."
)


class ActionConditional(Architecture):
    choices: ClassVar[tuple[str, ...]] = (
        _AS_CODED,
        "It sees 4 stacked frames and predicts one. Channels that 4 does not divide are one frame.",
    )

    encoder: Chain
    transform: ActionTransform
    decoder: Chain

    def __init__(self, inputs: Inputs, outputs: int, key: Array, frames: int = 4) -> None:
        shape, keys = sole_image_shape(inputs), children(key, 3)
        layers = zip((64, 128, 128, 128), _WINDOWS, strict=True)
        down = (conv(filters, *window, init=caffe_xavier) for filters, window in layers)
        self.encoder = Chain(shape, keys[0], *down, dense(2048, init=caffe_xavier))
        self.transform = ActionTransform(2048, outputs, 2048, keys[1])

        channels = shape[2] if shape[2] % frames else shape[2] // frames
        seed = *seed_size(shape, _WINDOWS[::-1]), 128
        self.decoder = Chain(
            (2048,),
            keys[2],
            dense(math.prod(seed), init=caffe_xavier),
            reshape(*seed),
            *(transposed(128, window, init=caffe_xavier) for window in _WINDOWS[:0:-1]),
            transposed(channels, _WINDOWS[0], None, caffe_xavier),
            crop(shape),
        )

    def start(self, batch: int) -> Any:
        return ()

    def encode(self, memory: Any, features: Features) -> tuple[Any, Array]:
        return memory, self.encoder(image(features))

    def predict(self, code: Array, action: Array) -> Array:
        """The next frame. One code serves every action that exploration weighs."""
        return self.decoder(self.transform(code, action))

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self.predict(self.encode(self.start(len(action)), features)[1], action)


class ActionConditionalLstm(ActionConditional):
    choices = (_AS_CODED, "It sees one frame at each step.")

    lstm: LSTM

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        keys = children(key)
        super().__init__(inputs, outputs, keys[0], frames=1)
        self.lstm = LSTM(2048, 2048, keys[1], zero_bias(uniform(0.08)))

    def start(self, batch: int) -> Memory:
        return self.lstm.start(batch)

    def encode(self, memory: Memory, features: Features) -> tuple[Memory, Array]:
        return self.lstm(*super().encode(memory, features))
