"""Compiled twins of Gymnasium's classic control tasks."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from rlcanon.core import keys
from rlcanon.envs.compiled import CompiledEnv


def _within(*limits: float) -> spaces.Box:
    high = np.array(limits, np.float32)
    return spaces.Box(-high, high)


def _around_zero(key: Array, *reaches: float) -> tuple[Array, ...]:
    draws = jax.random.uniform(keys.philox(key), (len(reaches),), jnp.float32, -1, 1)
    return tuple(reach * draw for reach, draw in zip(reaches, draws, strict=True))


def _wrapped(angle: Array) -> Array:
    return angle - math.tau * jnp.round(angle / math.tau)


class Pendulum(CompiledEnv):
    observation_space = _within(1, 1, 8)
    action_space = _within(2)
    max_steps = 200

    def reset(self, key: Array) -> Any:
        return _around_zero(key, math.pi, 1)

    def step(self, state: Any, action: Array, key: Array) -> tuple[Any, Any, Any]:
        angle, speed = state
        torque = jnp.clip(action[0], -2, 2)
        cost = _wrapped(angle) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        speed = jnp.clip(speed + 0.05 * (15 * jnp.sin(angle) + 3 * torque), -8, 8)
        return (_wrapped(angle + 0.05 * speed), speed), -cost, False

    def observe(self, state: Any) -> Array:
        angle, speed = state
        return jnp.stack([jnp.cos(angle), jnp.sin(angle), speed])


class CartPole(CompiledEnv):
    TRACK, TILT = 2.4, math.radians(12)
    MASS, POLE_MASS, HALF_POLE, DT = 1.1, 0.1, 0.5, 0.02
    observation_space = _within(2 * TRACK, math.inf, 2 * TILT, math.inf)
    action_space = spaces.Discrete(2)
    max_steps = 500

    def reset(self, key: Array) -> Any:
        return _around_zero(key, 0.05, 0.05, 0.05, 0.05)

    def step(self, state: Any, action: Array, key: Array) -> tuple[Any, Any, Any]:
        x, speed, angle, spin = state
        cos, sin = jnp.cos(angle), jnp.sin(angle)
        lever = self.POLE_MASS * self.HALF_POLE / self.MASS
        push = jnp.where(action == 1, 10, -10) / self.MASS + lever * spin**2 * sin
        turning = (9.8 * sin - cos * push) / (self.HALF_POLE * 4 / 3 - lever * cos**2)
        rates = (speed, push - lever * turning * cos, spin, turning)
        x, speed, angle, spin = (s + self.DT * r for s, r in zip(state, rates, strict=True))
        return (x, speed, angle, spin), 1.0, (abs(x) > self.TRACK) | (abs(angle) > self.TILT)

    def observe(self, state: Any) -> Array:
        return jnp.stack(state)


class MountainCar(CompiledEnv):
    observation_space = spaces.Box(np.array([-1.2, -0.07], "f"), np.array([0.6, 0.07], "f"))
    action_space: spaces.Space = spaces.Discrete(3)
    max_steps = 200

    def reset(self, key: Array) -> Any:
        return jax.random.uniform(keys.philox(key), (), jnp.float32, -0.6, -0.4), jnp.float32(0)

    def step(self, state: Any, action: Array, key: Array) -> tuple[Any, Any, Any]:
        state, arrived = self.drive(state, 0.001 * (action - 1), flag=0.5)
        return state, -1.0, arrived

    def drive(self, state: Any, push: Array, flag: float) -> tuple[Any, Array]:
        x, speed = state
        speed = jnp.clip(speed + push - 0.0025 * jnp.cos(3 * x), -0.07, 0.07)
        x = jnp.clip(x + speed, -1.2, 0.6)
        speed = jnp.where((x <= -1.2) & (speed < 0), 0, speed)
        return (x, speed), (x >= flag) & (speed >= 0)

    def observe(self, state: Any) -> Array:
        return jnp.stack(state)


class MountainCarContinuous(MountainCar):
    action_space = _within(1)
    max_steps = 999

    def step(self, state: Any, action: Array, key: Array) -> tuple[Any, Any, Any]:
        state, arrived = self.drive(state, 0.0015 * jnp.clip(action[0], -1, 1), flag=0.45)
        return state, 100 * arrived - 0.1 * action[0] ** 2, arrived


class Acrobot(CompiledEnv):
    """Two links of unit mass, length and inertia, with a motor at the elbow."""

    TOP_SPEEDS, DT = (4 * math.pi, 9 * math.pi), 0.2
    observation_space = _within(1, 1, 1, 1, *TOP_SPEEDS)
    action_space = spaces.Discrete(3)
    max_steps = 500

    def reset(self, key: Array) -> Any:
        return _around_zero(key, 0.1, 0.1, 0.1, 0.1)

    def step(self, state: Any, action: Array, key: Array) -> tuple[Any, Any, Any]:
        start = jnp.stack(state)

        def stage(slope: Array, fraction: Array) -> tuple[Array, Array]:
            slope = self._rates(start + fraction * self.DT * slope, action - 1)
            return slope, slope

        # Runge-Kutta as a loop: unrolled, XLA recomputes each stage for all that follow.
        _, k = jax.lax.scan(stage, jnp.zeros_like(start), jnp.array([0, 0.5, 0.5, 1], "f"))
        shoulder, elbow, *speeds = start + self.DT / 6 * (k[0] + 2 * k[1] + 2 * k[2] + k[3])
        speeds = [jnp.clip(s, -top, top) for s, top in zip(speeds, self.TOP_SPEEDS, strict=True)]
        raised = -jnp.cos(shoulder) - jnp.cos(shoulder + elbow) > 1
        return (_wrapped(shoulder), _wrapped(elbow), *speeds), raised - 1.0, raised

    def _rates(self, state: Array, torque: Array) -> Array:
        shoulder, elbow, swing, bend = state
        cos, sin = jnp.cos(elbow), jnp.sin(elbow)
        inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
        lower = 4.9 * jnp.sin(shoulder + elbow)
        upper = 14.7 * jnp.sin(shoulder) + lower - sin * bend * (0.5 * bend + swing)
        bending = torque + coupling / inertia * upper - 0.5 * swing**2 * sin - lower
        bending /= 1.25 - coupling**2 / inertia
        return jnp.stack([swing, bend, -(coupling * bending + upper) / inertia, bending])

    def observe(self, state: Any) -> Array:
        shoulder, elbow, *speeds = state
        turns = [f(angle) for angle in (shoulder, elbow) for f in (jnp.cos, jnp.sin)]
        return jnp.stack([*turns, *speeds])
