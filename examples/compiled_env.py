"""A compiled environment: the whole training loop runs as one program.

rlcanon train td3 --env examples/compiled_env.py:Puck --steps 10000
"""

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

import rlcanon


class Puck(rlcanon.CompiledEnv):
    """Push a sliding puck to the middle of a table."""

    observation_space = spaces.Box(-1, 1, (2, 2))
    action_space = spaces.Box(-1, 1, (2,))
    max_steps = 50

    def reset(self, key):
        return jax.random.uniform(key, (2,), minval=-1, maxval=1), jnp.zeros(2)

    def step(self, state, action, key):
        position, velocity = state
        velocity = 0.9 * velocity + 0.1 * action
        position = jnp.clip(position + 0.2 * velocity, -1, 1)
        return (position, velocity), -jnp.linalg.norm(position), False

    def observe(self, state):
        return jnp.stack(state)

    def render(self, state):
        x, y = np.meshgrid(*[np.linspace(-1, 1, 128)] * 2)
        (across, down), _ = state
        return np.where((np.hypot(x - across, y - down) < 0.1)[..., None], (30, 90, 200), 255)


if __name__ == "__main__":
    rlcanon.check_env(Puck())
    print("Puck keeps the contract.")
