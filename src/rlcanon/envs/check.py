"""Checks a compiled environment against its contract."""

import copy
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rlcanon.core.errors import UsageError
from rlcanon.envs.adapter import Adapter
from rlcanon.envs.compiled import CompiledEnv, spec_of


def check_env(env: CompiledEnv, steps: int = 200) -> None:
    """Raises a `UsageError` that says how the environment breaks the contract, if it does."""
    if not isinstance(env, CompiledEnv):
        raise UsageError(f"check_env takes an instance of rlcanon.CompiledEnv, not {env!r}.")
    check_shapes(env)
    first, second = (_play_at_random(env, steps) for _ in range(2))
    if not all(map(np.array_equal, first, second)):
        raise _broken(env, "gave two results for one seed. Take all randomness from `key`.")


def check_shapes(env: CompiledEnv) -> None:
    """The part of the check that needs no compiling, which every run begins with."""
    for name in ("observation_space", "action_space"):
        if not hasattr(env, name):
            raise _broken(env, f"has no {name}.")
    spec = spec_of(env)
    key = jax.ShapeDtypeStruct((2,), np.uint32)

    def step(state: Any, key: jax.Array) -> Any:
        action = spec.actions.unpack(jnp.zeros(spec.actions.size, spec.actions.dtype), jnp)
        return env.step(state, action, key)

    try:
        state = jax.eval_shape(env.reset, key)
        outcome = jax.eval_shape(step, state, key)
        observation, legal = jax.eval_shape(lambda s: (env.observe(s), env.legal(s)), state)
    except jax.errors.JAXTypeError as error:
        raise _broken(
            env,
            "cannot be compiled. Use jax.numpy in place of numpy, and jnp.where in place of `if`. "
            f"JAX says: {error}",
        ) from None

    if not (isinstance(outcome, tuple) and len(outcome) == 3):
        raise _broken(env, "must return (state, reward, terminated) from step.")
    before, after = _signature(state), _signature(outcome[0])
    if before != after:
        raise _broken(env, f"has the state {before} after reset, and {after} after step.")
    if "key<" in str(before):
        raise _broken(env, "keeps a typed key in its state. Use the key that step is given.")
    if outcome[1].shape or outcome[2].shape:
        raise _broken(env, "must give one reward and one terminated flag, with no axes.")
    for part in spec.observations.parts:
        if (shape := getattr(part.find(observation), "shape", None)) != part.shape:
            raise _broken(env, f"gives an {part.name} of shape {shape}, not {part.shape}.")
    if spec.masked and getattr(legal, "size", 0) != spec.actions.outputs:
        raise _broken(env, f"must give {spec.actions.outputs} flags from legal.")


def _play_at_random(env: CompiledEnv, steps: int) -> list[Any]:
    player, space = Adapter(copy.copy(env)), env.action_space
    space.seed(0)
    observation, info = player.reset(seed=0)
    seen = []
    for step in range(steps):
        if observation not in env.observation_space:
            raise _broken(env, f"left its observation space at step {step}: {observation}.")
        mask = info.get("action_mask") if space.shape == () else None
        if mask is not None and not mask.any():
            raise _broken(env, f"has no legal action at step {step}, and has not terminated.")
        observation, reward, terminated, _, info = player.step(space.sample(mask))
        if not np.isfinite(reward):
            raise _broken(env, f"gave the reward {reward} at step {step + 1}.")
        seen += [*jax.tree.leaves(observation), reward]
        if terminated:
            observation, info = player.reset()
    return seen


_signature = functools.partial(jax.tree.map, lambda leaf: f"{leaf.dtype}{list(leaf.shape)}")


def _broken(env: CompiledEnv, fault: str) -> UsageError:
    return UsageError(f"The compiled environment {type(env).__name__} {fault}")
