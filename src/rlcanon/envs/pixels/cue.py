"""A task for attention."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from rlcanon.core import keys
from rlcanon.core.settings import number
from rlcanon.envs.pixels.board import PixelGame, sprite, whole_numbers

FRAME = 130  # its shade
_UP = sprite("..##.. .####. ###### ..##.. ..##.. ..##..")
_ARROWS = [np.rot90(_UP, -turns) for turns in range(4)]


class Scene(NamedTuple):
    cue: Array  # its cell, counted along the rows
    arrows: Array  # the direction in every cell, shown or not
    shown: Array


class Cue(PixelGame):
    """Arrows lie about, and one is framed: 1 for naming its direction. Each step is a new scene.

    The actions are up, right, down and left. `distractors` is the share of cells with an arrow.
    """

    action_space = spaces.Discrete(4)
    max_steps = 8
    render_fps = 1.5
    side = 8
    sprites = np.stack(
        [
            sprite("........ " * 8),
            *(np.pad(arrow, 1) for arrow in _ARROWS),
            *(np.pad(arrow, 1, constant_values=FRAME) for arrow in _ARROWS),
        ]
    )

    def __init__(self, distractors: float = 0.25) -> None:
        super().__init__()
        self.distractors = number("env_arg distractors", float, distractors, 0, 1)

    def reset(self, key: Array) -> Scene:
        cells, shape = self.side**2, (self.side, self.side)
        cue = whole_numbers(keys.child(key, 0), 1, cells)[0]
        arrows = whole_numbers(keys.child(key, 1), cells, 4)
        shown = whole_numbers(keys.child(key, 2), cells, 1000) < 1000 * self.distractors
        return Scene(cue, arrows.reshape(shape), shown.reshape(shape))

    def step(self, state: Scene, action: Array, key: Array) -> tuple[Scene, Any, Any]:
        return self.reset(key), action == state.arrows.ravel()[state.cue], False

    def layers(self, state: Scene) -> list[tuple[Array, Any]]:
        framed = self.at(*jnp.divmod(state.cue, self.side))
        return [(state.shown, 1 + state.arrows), (framed, 5 + state.arrows)]
