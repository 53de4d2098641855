"""Finds the compiled environment behind a Gymnasium one."""

from typing import Any

from rlcanon.core.errors import UsageError
from rlcanon.envs.adapter import Adapter
from rlcanon.envs.afterstates import AfterstateEnv
from rlcanon.envs.compiled import CompiledEnv
from rlcanon.envs.simulator import Simulator
from rlcanon.envs.wrappers import without_bookkeeping


def compiled_in(env: Any) -> CompiledEnv | None:
    """None if there is none, or if a wrapper may change more than its time limit."""
    env = without_bookkeeping(env.env if isinstance(env, Simulator) else env)
    env = env.compiled if type(env) is Adapter else env
    return env if isinstance(env, CompiledEnv) else None


def game_in(env: Any) -> AfterstateEnv:
    game = compiled_in(env)
    if not isinstance(game, AfterstateEnv):
        raise UsageError(
            "afterstate-td must know where each move leads, and this environment does not say. It "
            "needs rlcanon/2048-v0 or a subclass of rlcanon.AfterstateEnv, with no wrapper."
        )
    return game
