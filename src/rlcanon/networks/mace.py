"""The mixture of actor-critic experts (Peng and others, 2016)."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.nn.chain import Chain, conv_1d, dense, join, perceptron
from rlcanon.nn.layer import children
from rlcanon.nn.network import Network, Unsuited

_SHORTEST_TERRAIN = 14  # what kernels of 8, 4 and 4 span


class Mace(Network):
    """Calling it gives the action of the actor whose critic is highest."""

    choices = (
        "The convolutions are one-dimensional. They read the first 200 inputs, the terrain's "
        "heights (`terrain` sets how many); the others describe the character.",
        "One branch gives all three critics, and each of the three actors has its own.",
    )

    body: Chain
    critics: Chain
    actors: tuple[Chain, ...]
    terrain: int = eqx.field(static=True)

    def __init__(
        self, inputs: Inputs, outputs: int, key: Array, terrain: int = 200, actors: int = 3
    ) -> None:
        if not _SHORTEST_TERRAIN <= terrain <= inputs.size:
            raise Unsuited(
                f"needs observations that begin with {max(terrain, _SHORTEST_TERRAIN)} heights of "
                f"terrain, and these hold {min(terrain, inputs.size)} numbers"
            )
        keys = children(key, 2 + actors)
        reading = conv_1d(16, 8), conv_1d(32, 4), conv_1d(32, 4), dense(64)
        self.body = Chain((terrain, 1), keys[0], *reading, join(inputs.size - terrain), dense(256))
        self.critics = Chain((256,), keys[1], *perceptron(128, actors))
        self.actors = tuple(Chain((256,), key, *perceptron(128, outputs)) for key in keys[2:])
        self.terrain = terrain

    def experts(self, features: Features) -> tuple[Array, Array]:
        """Each actor's value, [batch, actors], and its action, [batch, actors, outputs]."""
        terrain, character = jnp.split(features.flat(), [self.terrain], axis=-1)
        hidden = self.body(terrain[..., None], character)
        return self.critics(hidden), jnp.stack([actor(hidden) for actor in self.actors], axis=1)

    def __call__(self, features: Features) -> Array:
        values, actions = self.experts(features)
        return actions[jnp.arange(len(values)), values.argmax(-1)]

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self.experts(features)
