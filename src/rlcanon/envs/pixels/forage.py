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
    forager: Array
    ghost: Array
    berries: Array  # [berry, 2]
    time: Array


class Forage(PixelGame):
    """Eat berries for 1 each, which grow again elsewhere, until a slower ghost catches up.

    The actions are up, right, down and left.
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
        middle, corner = jnp.full(2, self.side // 2, jnp.int32), jnp.zeros(2, jnp.int32)
        return Field(middle, corner, self._places(key), jnp.int32(0))

    def step(self, state: Field, action: Array, key: Array) -> tuple[Field, Any, Any]:
        forager = jnp.clip(state.forager + jnp.asarray(MOVES)[action], 0, self.side - 1)
        eaten = (state.berries == forager).all(-1)
        berries = jnp.where(eaten[:, None], self._places(key), state.berries)
        gap = forager - state.ghost
        pounce = jnp.sign(gap) * (jnp.arange(2) == jnp.abs(gap).argmax())
        ghost = state.ghost + pounce * (state.time % GHOST_PERIOD == 0)
        caught = (ghost == forager).all()
        return Field(forager, ghost, berries, state.time + 1), eaten.any(), caught

    def layers(self, state: Field) -> list[tuple[Array, Any]]:
        berries = self.at(*state.berries.T[:, :, None, None]).any(0)
        return [
            (berries, BERRY),
            (self.at(*state.forager), FORAGER),
            (self.at(*state.ghost), GHOST),
        ]

    def _places(self, key: Array) -> Array:
        return whole_numbers(key, 2 * BERRIES, self.side).reshape(BERRIES, 2)
