"""The two networks of Mostafa Samir's attempt at 2048 (2016)."""

import jax.numpy as jnp
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.networks.forms import Feedforward, Recurrent, image, image_shape
from rlcanon.nn.chain import Chain, conv, dense, join, require_room
from rlcanon.nn.layer import children


class Drqn2048(Recurrent):
    choices = (
        "The layers are those of the author's code. The board is one-hot, with a channel for "
        "each exponent.",
        "The output is linear; the code's has a ReLU, which cannot give a negative value.",
        "The LSTM's weights start around zero; the code's are centred on -0.1.",
    )

    views: tuple[Chain, ...]

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        shape, (key, *keys) = image_shape(inputs), children(key, 4)
        require_room(shape, [conv(32, 4)])
        kernels = zip([(4, 1), (1, 4), (2, 2)], keys, strict=True)
        self.views = tuple(Chain(shape, own_key, conv(32, kernel)) for kernel, own_key in kernels)
        size = sum(view.size for view in self.views)
        super().__init__(Chain((size,), key, join(inputs.vector)), 256, outputs, key)

    def embed(self, features: Features) -> Array:
        board = image(features)
        seen = [view(board).reshape(len(board), -1) for view in self.views]
        return self.body(jnp.concatenate(seen, axis=-1), features.vector)


class Dqn2048(Feedforward):
    choices = ("This is the earlier attempt, without memory. It reads the 16 cells as numbers.",)

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        super().__init__(Chain((inputs.size,), key, *[dense(200)] * 4), outputs, key)
