"""Compiled environments that show another one's observations in some changed way."""

from typing import Any

import jax
import jax.numpy as jnp
from gymnasium.wrappers.utils import create_zero_array
from jax import Array

from rlcanon.core import keys
from rlcanon.envs import flicker
from rlcanon.envs.compiled import CompiledEnv


class Disguise(CompiledEnv):
    """The state is the inner one, with the key that decides how it is shown."""

    def __init__(self, env: CompiledEnv) -> None:
        self.env, self.max_steps, self.render_fps = env, env.max_steps, env.render_fps
        self.observation_space, self.action_space = env.observation_space, env.action_space

    def show(self, observation: Any, key: Array) -> Any:
        raise NotImplementedError

    @property
    def unwrapped(self) -> CompiledEnv:
        return self.env.unwrapped

    def reset(self, key: Array) -> Any:
        return self.env.reset(keys.child(key, 0)), keys.child(key, 1)

    def step(self, state: Any, action: Array, key: Array) -> tuple[Any, Any, Any]:
        inner, reward, terminated = self.env.step(state[0], action, keys.child(key, 0))
        return (inner, keys.child(key, 1)), reward, terminated

    def observe(self, state: Any) -> Any:
        return self.show(self.env.observe(state[0]), keys.philox(state[1]))

    def legal(self, state: Any) -> Array | None:
        return self.env.legal(state[0])

    def render(self, state: Any) -> Any:
        paint = getattr(self.unwrapped, "paint", None)
        return paint(self.observe(state)) if paint else self.env.render(state[0])


class Flickering(Disguise):
    def __init__(self, env: CompiledEnv, chance: float = flicker.USUAL_CHANCE) -> None:
        super().__init__(env)
        self.chance = flicker.checked(chance)

    def show(self, observation: Any, key: Array) -> Any:
        hidden = jax.random.bernoulli(key, float(self.chance))
        blank = create_zero_array(self.observation_space)
        return jax.tree.map(lambda zero, seen: jnp.where(hidden, zero, seen), blank, observation)


class Flipped(Disguise):
    """Left and right change places in the picture, and not in the actions."""

    def show(self, observation: Any, key: Array) -> Any:
        return observation[:, ::-1]


class Inverted(Disguise):
    def show(self, observation: Any, key: Array) -> Any:
        return 255 - observation


class Noisy(Disguise):
    """Fresh Gaussian noise on every pixel."""

    DEVIATION = 40.0

    def show(self, observation: Any, key: Array) -> Any:
        noise = self.DEVIATION * jax.random.normal(key, observation.shape, jnp.float32)
        return jnp.clip(observation + noise, 0, 255).astype(jnp.uint8)
