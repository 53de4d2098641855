"""A task on which a critic has noise to overestimate."""

from typing import Any

import jax
import numpy as np
from gymnasium.envs.classic_control import PendulumEnv
from jax import Array

from rlcanon.core import keys
from rlcanon.envs.classic import Pendulum


class NoisyPendulum(Pendulum):
    """Pendulum with Gaussian noise of mean zero added to each reward."""

    def __init__(self, noise: float = 5.0) -> None:
        self.noise = noise

    def step(self, state: Any, action: Array, key: Array) -> tuple[Any, Any, Any]:
        state, reward, terminated = super().step(state, action, key)
        return state, reward + self.noise * jax.random.normal(keys.philox(key), (), "f"), terminated

    def render(self, state: Any) -> Any:
        painter = PendulumEnv(render_mode="rgb_array")
        painter.reset()
        painter.state = np.array(state, float)
        return painter.render()
