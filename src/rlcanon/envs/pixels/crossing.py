"""A game of timing."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from rlcanon.envs.pixels.board import PixelGame, sprite, whole_numbers

KERB, CAR, WALKER = 1, 2, 3
CAR_LENGTH = 2


class Road(NamedTuple):
    walker: Array  # its row
    cars: Array  # the first column of the car in each row; the kerbs' rows have none


class Crossing(PixelGame):
    """Cross nine lanes of traffic for 1. A crossing or a collision puts the walker back.

    The actions are wait and walk.
    """

    action_space = spaces.Discrete(2)
    max_steps = 60
    sprites = np.stack(
        [
            sprite(".... .... .... --.."),
            sprite("---- " * 4),
            sprite("++++ ++++ ++++ ...."),
            sprite(".##. #### .##. #..#"),
        ]
    )

    def reset(self, key: Array) -> Road:
        return Road(jnp.int32(self.side - 1), whole_numbers(key, self.side, self.side))

    def step(self, state: Road, action: Array, key: Array) -> tuple[Road, Any, Any]:
        walker = state.walker - action.astype(jnp.int32)
        crossed, directions = walker == 0, np.where(self.rows[:, 0] < self.side // 2, -1, 1)
        cars = (state.cars + directions.astype(np.int32)) % self.side
        hit = (self._traffic(cars) & self.at(walker, self.side // 2)).any()
        # New traffic for each crossing, so that no rhythm can be learned by heart.
        cars = jnp.where(crossed, self.reset(key).cars, cars)
        return Road(jnp.where(crossed | hit, self.side - 1, walker), cars), crossed, False

    def layers(self, state: Road) -> list[tuple[Array, Any]]:
        walker = self.at(state.walker, self.side // 2)
        return [(self._kerbs(), KERB), (self._traffic(state.cars), CAR), (walker, WALKER)]

    def _kerbs(self) -> Array:
        return jnp.asarray(self.rows % (self.side - 1) == 0)

    def _traffic(self, cars: Array) -> Array:
        return ~self._kerbs() & ((self.columns - cars[:, None]) % self.side < CAR_LENGTH)
