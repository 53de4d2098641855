"""A task that no preset was tuned for, as a compiled environment and as a Gymnasium one."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

import rlcanon

_PUSHES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]], np.float32)


class Drift(rlcanon.CompiledEnv):
    """Bring a drifting point to the middle. With a `side`, it is seen as a picture that wide."""

    max_steps = 100

    def __init__(self, discrete=False, side=0):
        self.discrete, self.side = discrete, side
        self.action_space = spaces.Discrete(4) if discrete else spaces.Box(-1, 1, (2,))
        picture = spaces.Box(0, 255, (side or 1, side or 1, 1), np.uint8)
        self.observation_space = picture if side else spaces.Box(-1, 1, (4,))

    def reset(self, key):
        return jax.random.uniform(key, (4,), minval=-1, maxval=1)

    def step(self, state, action, key, xp=jnp):
        speed = 0.9 * state[2:] + 0.1 * (xp.asarray(_PUSHES)[action] if self.discrete else action)
        place = xp.minimum(xp.maximum(state[:2] + 0.2 * speed, -1), 1)
        return xp.concatenate([place, speed]), -(place @ place), False

    def observe(self, state):
        return _picture(state, self.side) if self.side else state

    def render(self, state):
        return _picture(np.asarray(state), 128).repeat(3, -1)


class GymnasiumDrift(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(self, discrete=False, side=0, render_mode=None):
        self.rules, self.render_mode = Drift(discrete, side), render_mode
        self.observation_space = self.rules.observation_space
        self.action_space = self.rules.action_space

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-1, 1, 4).astype(np.float32)
        return self.rules.observe(self.state), {}

    def step(self, action):
        self.state, reward, _ = self.rules.step(self.state, action, None, np)
        return self.rules.observe(self.state), float(reward), False, False, {}

    def render(self):
        return self.rules.render(self.state)


def _picture(state, side):
    across, down = (abs(np.linspace(-1, 1, side, dtype="f") - at) < 0.1 for at in state[:2])
    return (across & down[:, None])[..., None] * np.uint8(255)
