"""Catch, and the variants of it that test memory and transfer."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from rlcanon.envs import disguises
from rlcanon.envs.compiled import CompiledEnv
from rlcanon.envs.pixels.board import PixelGame, sprite, whole_numbers

BALL, PADDLE = 1, 2


class Fall(NamedTuple):
    row: Array
    column: Array
    drift: Array
    paddle: Array  # the middle one of its three cells


class Catch(PixelGame):
    """A ball falls straight or aslant, bouncing off the walls: 1 if caught, and -1 if not.

    The actions are left, stay and right.
    """

    action_space = spaces.Discrete(3)
    max_steps = 10
    sprites = np.stack(
        [sprite(".... " * 4), sprite(".oo. oooo oooo .oo."), sprite("#### #### .... ....")]
    )

    def reset(self, key: Array) -> Fall:
        column, drift = whole_numbers(key, 2, np.array([self.side, 3]))
        return Fall(jnp.int32(0), column, drift - 1, jnp.int32(self.side // 2))

    def step(self, state: Fall, action: Array, key: Array) -> tuple[Fall, Any, Any]:
        ahead = state.column + state.drift
        drift = jnp.where((ahead < 0) | (ahead >= self.side), -state.drift, state.drift)
        paddle = jnp.clip(state.paddle + action.astype(jnp.int32) - 1, 1, self.side - 2)
        state = Fall(state.row + 1, state.column + drift, drift, paddle)
        landed = state.row == self.side - 1
        caught = jnp.abs(state.column - paddle) <= 1
        return state, landed * jnp.where(caught, 1, -1), landed

    def layers(self, state: Fall) -> list[tuple[Array, Any]]:
        paddle = (self.rows == self.side - 1) & (jnp.abs(self.columns - state.paddle) <= 1)
        return [(paddle, PADDLE), (self.at(state.row, state.column), BALL)]


def flickering() -> CompiledEnv:
    return disguises.Flickering(Catch())


def flipped() -> CompiledEnv:
    return disguises.Flipped(Catch())


def inverted() -> CompiledEnv:
    return disguises.Inverted(Catch())


def noisy() -> CompiledEnv:
    return disguises.Noisy(Catch())
