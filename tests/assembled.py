"""An agent's learner as its recipe makes it, with no training."""

import jax
import probes

from rlcanon.agents import config
from rlcanon.agents.assembly import assemble
from rlcanon.core.compiling import RUN_ONCE
from rlcanon.envs.task import open_task


def learner_of(agent, env=probes.Clock, **given):
    """The usual task has one number to observe, and one to act with."""
    resolved = config.resolve({"agent": agent, "env": env, **given}, {})
    return assemble(resolved, open_task(resolved.env, resolved.settings), None).learner


def once(function, *arguments):
    """Quicker than running it operation by operation, or than an optimised program."""
    return jax.device_get(jax.jit(function, compiler_options=RUN_ONCE)(*arguments))
