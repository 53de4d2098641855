"""Compiled environments whose values are known."""

import jax
import jax.numpy as jnp
from gymnasium import spaces

import rlcanon


class Clock(rlcanon.CompiledEnv):
    """Shows its step, pays 1, and is cut at 5."""

    observation_space = spaces.Box(0, 1000, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, max_steps=5, terminates=False, spoils=None, discrete=False):
        if discrete:
            self.action_space = spaces.Discrete(2)
        self.max_steps, self.terminates, self.spoils = max_steps, terminates, spoils

    def reset(self, key):
        return jnp.zeros(1)

    def step(self, state, action, key):
        state += 1
        poison = jnp.where(state[0] == 37, jnp.nan, 0)
        reward = 1 + (poison if self.spoils == "reward" else 0)
        return state + (poison if self.spoils == "observation" else 0), reward, self.terminates


class OneState(Clock):
    def observe(self, state):
        return jnp.zeros(1)


class DelayedCue(rlcanon.CompiledEnv):
    """Shows a side, then nothing for three steps, then pays for choosing that side."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)
    max_steps = 4

    def reset(self, key):
        return jax.random.bernoulli(key).astype(int), jnp.int32(0)

    def step(self, state, action, key):
        side, time = state
        return (side, time + 1), (time == 3) * (action == side), time == 3

    def observe(self, state):
        side, time = state
        return jnp.where(time == 0, 2.0 * side - 1, 0)[None]


class Forbidden(rlcanon.CompiledEnv):
    """One action in three is illegal, and taking it gives a reward that stops the run."""

    observation_space = spaces.Dict({"nothing": spaces.Discrete(2, start=3)})
    action_space = spaces.Discrete(3, start=1)
    max_steps = 6

    def reset(self, key):
        return jax.random.randint(key, (), 1, 4)

    def step(self, state, action, key):
        return self.reset(key), jnp.where(action == state, jnp.nan, action), False

    def observe(self, state):
        return {"nothing": jnp.int32(3)}

    def legal(self, state):
        return jnp.arange(1, 4) != state
