"""A game of pursuit."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from rlcanon.envs.pixels.board import PixelGame, sprite, whole_numbers

BERRY, GHOST, FORAGER = 1, 2, 3
BERRIES, GHOST_PERIOD = 8, 3
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)], np.int32)


class Field(NamedTuple):
    """Places are on the screen, whose middle the forager never leaves."""

    ghost: Array
    berries: Array  # [berry, 2]
    time: Array


class Forage(PixelGame):
    """Eat berries for 1 each, which grow again elsewhere, until a slower ghost catches up.

    The actions are up, right, down and left. The field scrolls, and its edges wrap around.
    """

    action_space = spaces.Discrete(4)
    max_steps = 60
    sprites = np.stack(
        [
            sprite("-... .... .... ...."),
            sprite(".... .oo. .oo. ...."),
            sprite(".++. ++++ ++++ +..+"),
            sprite("#### #..# #..# ####"),
        ]
    )

    def reset(self, key: Array) -> Field:
        return Field(jnp.zeros(2, jnp.int32), self._places(key), jnp.int32(0))

    def step(self, state: Field, action: Array, key: Array) -> tuple[Field, Any, Any]:
        move, middle = jnp.asarray(MOVES)[action], self.side // 2
        ghost, berries = (state.ghost - move) % self.side, (state.berries - move) % self.side
        eaten = (berries == middle).all(-1)
        berries = jnp.where(eaten[:, None], self._places(key), berries)
        pounce = jnp.sign(middle - ghost) * (jnp.arange(2) == jnp.abs(middle - ghost).argmax())
        ghost += pounce * (state.time % GHOST_PERIOD == 0)
        return Field(ghost, berries, state.time + 1), eaten.any(), (ghost == middle).all()

    def layers(self, state: Field) -> list[tuple[Array, Any]]:
        berries = self.at(*state.berries.T[:, :, None, None]).any(0)
        forager = self.at(self.side // 2, self.side // 2)
        return [(berries, BERRY), (forager, FORAGER), (self.at(*state.ghost), GHOST)]

    def _places(self, key: Array) -> Array:
        return whole_numbers(key, 2 * BERRIES, self.side).reshape(BERRIES, 2)
