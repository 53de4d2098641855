"""A dice game for `afterstate-td`, which needs to know where each move leads.

rlcanon train afterstate-td --env examples/afterstate_game.py:Digits --discount 1 --steps 100000
"""

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

import rlcanon

PLACES, FACES = 3, 6


class Digits(rlcanon.AfterstateEnv):
    """Throw a die three times. Write each throw in a free place of a three-digit number."""

    max_steps = PLACES
    render_fps = 2
    action_space = spaces.Discrete(PLACES)
    observation_space = spaces.Dict(
        taken=spaces.MultiBinary(PLACES),
        die=spaces.Discrete(FACES + 1),  # 0 until it is thrown
    )

    def reset(self, key):
        return self.chance({"taken": jnp.zeros(PLACES, "int8"), "die": jnp.int32(0)}, key)

    def legal(self, state):
        return state["taken"] == 0

    def afterstates(self, state):
        taken = state["taken"] | jnp.eye(PLACES, dtype="int8")
        rewards = state["die"] * 10 ** jnp.arange(PLACES)
        return {"taken": taken, "die": jnp.zeros(PLACES, "int32")}, rewards

    def outcomes(self, afterstate):
        taken = jnp.tile(afterstate["taken"], (FACES, 1))
        return {"taken": taken, "die": jnp.arange(1, FACES + 1)}, jnp.full(FACES, 1 / FACES)

    def render(self, state):
        lit = np.stack([np.arange(FACES) < state["die"], np.repeat(state["taken"][::-1], 2)])
        return np.kron(lit[..., None], np.full((40, 40, 3), 255)).astype(np.uint8)
