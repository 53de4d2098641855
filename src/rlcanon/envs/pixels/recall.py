"""A task for memory."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from rlcanon.core.settings import number
from rlcanon.envs.pixels.board import PixelGame, sprite, whole_numbers

LAMP, DOOR, WALKER = 1, 2, 3


class Corridor(NamedTuple):
    side: Array
    time: Array


class Recall(PixelGame):
    """A lamp flashes on one side. `delay` steps later two doors appear: 1 for that side's, else -1.

    The actions are left and right, and matter only at the doors.
    """

    action_space = spaces.Discrete(2)
    render_fps = 4
    sprites = np.stack([sprite(f"{shade * 4} " * 4) for shade in ".o+#"])

    def __init__(self, delay: int = 6) -> None:
        super().__init__()
        self.delay = number("env_arg delay", int, delay, 1, 10_000)
        self.max_steps = self.delay + 1

    def reset(self, key: Array) -> Corridor:
        return Corridor(whole_numbers(key, 1, 2)[0], jnp.int32(0))

    def step(self, state: Corridor, action: Array, key: Array) -> tuple[Corridor, Any, Any]:
        arrived = state.time == self.delay
        reward = arrived * jnp.where(action == state.side, 1, -1)
        return state._replace(time=state.time + 1), reward, arrived

    def layers(self, state: Corridor) -> list[tuple[Array, Any]]:
        half, last = self.side // 2, self.side - 1
        aside = np.abs(self.columns - last / 2) > 1
        lamp = aside & (self.columns // half == state.side) & (self.rows >= half)
        row = last - (last - 2) * jnp.minimum(state.time, self.delay) // self.delay
        return [
            (lamp & (state.time == 0), LAMP),
            (aside & (self.rows < 2) & (state.time >= self.delay), DOOR),
            (~aside & (self.rows == row), WALKER),
        ]
