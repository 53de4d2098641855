"""Checks a compiled environment against its contract."""

import copy
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from rlcanon.core.errors import UsageError
from rlcanon.envs.adapter import Adapter
from rlcanon.envs.afterstates import AfterstateEnv
from rlcanon.envs.compiled import CompiledEnv, spec_of


def check_env(env: CompiledEnv, steps: int = 200) -> None:
    """Raises a `UsageError` that says how the environment breaks the contract, if it does."""
    if not isinstance(env, CompiledEnv):
        raise UsageError(f"check_env takes an instance of rlcanon.CompiledEnv, not {env!r}.")
    check_shapes(env)
    first, second = (_play_at_random(env, steps) for _ in range(2))
    if not all(map(np.array_equal, first, second)):
        raise _broken(env, "gave two results for one seed. Take all randomness from `key`.")
    if isinstance(env, AfterstateEnv):
        _check_turns(env, steps)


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
        if isinstance(env, AfterstateEnv):
            _check_game(env, state)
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


def _check_game(env: AfterstateEnv, state: Any) -> None:
    if not isinstance(env.action_space, spaces.Discrete):
        raise _broken(env, f"must have Discrete moves, not {env.action_space}.")
    if type(env).observe is not CompiledEnv.observe:
        raise _broken(env, "must show its whole state, so it cannot define observe.")
    observations = spec_of(env).observations
    parts = tuple(jax.ShapeDtypeStruct(part.shape, part.dtype) for part in observations.parts)
    if (expected := _signature(observations.unpack(parts))) != _signature(state):
        raise _broken(
            env, f"has the state {_signature(state)}, and its observation space needs {expected}."
        )
    if jax.eval_shape(env.legal, state).shape != (env.action_space.n,):
        raise _broken(env, f"must give {env.action_space.n} flags from legal.")
    for name, count in (("afterstates", int(env.action_space.n)), ("outcomes", None)):
        given = jax.eval_shape(getattr(env, name), state)
        if not (isinstance(given, tuple) and len(given) == 2 and np.ndim(given[1]) == 1):
            raise _broken(env, f"must return states and one number for each from {name}.")
        stack = jax.vmap(lambda state: state, None, axis_size=count or len(given[1]))
        wanted, found = _signature(jax.eval_shape(stack, state)), _signature(given[0])
        if wanted != found or count not in (None, len(given[1])):
            raise _broken(
                env,
                f"gives {found} and {len(given[1])} numbers from {name}. Expected: {wanted}.",
            )


def _check_turns(env: AfterstateEnv, steps: int) -> None:
    """A learner trusts `afterstates` and `outcomes` to foretell what `step` does."""

    @jax.jit
    def foretold(state: Any, move: jax.Array) -> Any:
        afterstate, reward = jax.tree.map(lambda x: x[move], env.afterstates(state))
        return reward, *env.outcomes(afterstate)

    player, space = Adapter(env), env.action_space
    _, info = player.reset(seed=0)
    for step in range(1, steps + 1):
        action = space.sample(info["action_mask"])
        promised, states, chances = jax.device_get(foretold(player.state, action - space.start))
        if not np.isclose(chances.sum(), 1, atol=1e-4) or chances.min() < 0:
            raise _broken(env, f"has outcomes whose probabilities are {chances} at step {step}.")
        _, reward, terminated, _, info = player.step(action)
        possible = chances > 0
        for options, found in zip(*map(jax.tree.leaves, (states, player.state)), strict=True):
            possible &= np.isclose(options, found).reshape(len(chances), -1).all(1)
        if not (possible.any() and np.isclose(reward, promised)):
            raise _broken(env, f"did at step {step} what afterstates and outcomes rule out.")
        if terminated:
            _, info = player.reset()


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
