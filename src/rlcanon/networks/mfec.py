"""The two embeddings of model-free episodic control (Blundell and others, 2016)."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.networks.forms import image, sole_image_shape
from rlcanon.nn.chain import Chain, conv, crop, dense, linear, reshape, seed_size, transposed
from rlcanon.nn.convolution import Window
from rlcanon.nn.dense import Dense
from rlcanon.nn.initialisers import normal
from rlcanon.nn.layer import Fixed, children
from rlcanon.nn.network import Architecture

LATENT = 32
LEAST_DEVIATION = 0.05


class MfecVae(Architecture):
    choices = (
        "512 units cannot be shaped into 3x3 maps, so the decoder has a second dense layer.",
        "The decoder gives each pixel a mean and a deviation, which stays above 0.05.",
        "A state's key is the 32 means with the 32 log-deviations, never a sample.",
    )

    encoder: Chain
    decoder: Chain

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        shape, keys = sole_image_shape(inputs), children(key)
        convolutions = conv(32, 4, 2), conv(32, 5, 2), conv(64, 5, 2), conv(64, 4, 2)
        self.encoder = Chain(shape, keys[0], *convolutions, dense(512), linear(2 * LATENT))
        windows = [Window.of(kernel, 2) for kernel in (4, 5, 5, 4)]
        seed = *seed_size(shape, windows), 64
        self.decoder = Chain(
            (LATENT,),
            keys[1],
            dense(512),
            dense(math.prod(seed)),
            reshape(*seed),
            *map(transposed, (64, 32, 32), windows),
            transposed(2 * shape[2], windows[-1], then=None),
            crop(shape),
        )

    def __call__(self, features: Features) -> Array:
        """The posterior's means, then its log-deviations."""
        return self.encoder(image(features))

    def decode(self, latent: Array) -> tuple[Array, Array]:
        """Each pixel's mean and deviation."""
        mean, spread = jnp.split(self.decoder(latent), 2, axis=-1)
        return mean, LEAST_DEVIATION + jax.nn.softplus(spread)

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        code = self(features)
        return code, self.decode(code[:, :LATENT])


class MfecProjection(Architecture):
    choices = ("The table omits this embedding: a Gaussian matrix that is never trained.",)

    projection: Fixed[Dense]

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        self.projection = Fixed(Dense(inputs.size, 2 * LATENT, key, normal(1.0), bias=False))

    def __call__(self, features: Features) -> Array:
        return self.projection.value(features.flat())

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self(features)
