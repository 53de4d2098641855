"""The arithmetic that a training step needs, and the most that this machine does in a second."""

import math
import timeit

import jax
import jax.numpy as jnp
from jax.extend.core import jaxprs_in_params

from rlcanon.core.records import Obs


def limit():
    """Operations a second, in a large product of float32 matrices."""
    square, matrix = jax.jit(lambda x: x @ x), jnp.ones((1024, 1024))
    seconds = min(timeit.repeat(lambda: square(matrix).block_until_ready(), number=1, repeat=5))
    return 2 * 1024**3 / seconds


def of_a_step(run):
    """In acting and in the learner's updates, or None if the rounds do not fit that form."""
    agent, state, cadence, key = run.agent, run.state, run.agent.cadence, jnp.zeros(2, jnp.uint32)
    if agent.learner.on_host or cadence.trials:
        return None
    obs = Obs.zeros(agent.spec, 1).encoded(agent.spec)

    def act(explorer):
        return explorer(explorer.start(jnp.arange(1)), obs, key)

    def update(state):
        state, latest = agent.remember(state, agent.blank_round(state, key), key)
        return agent.update(state, agent.draw(state, latest, key, 0), agent.clock(state), key, 0)

    acting = operations(jax.make_jaxpr(lambda state: act(agent.explorer(state)))(state).jaxpr)
    if cadence.episodes:
        return acting
    return acting + operations(jax.make_jaxpr(update)(state).jaxpr) * cadence.updates / cadence.size


def operations(jaxpr):
    """Of products and convolutions. A loop whose length is not known beforehand counts once."""
    total = 0
    for step in jaxpr.eqns:
        total += step.params.get("length", 1) * sum(map(operations, jaxprs_in_params(step.params)))
        if step.primitive.name == "dot_general":
            summed = step.params["dimension_numbers"][0][0]
            terms = math.prod(step.invars[0].aval.shape[axis] for axis in summed)
        elif step.primitive.name == "conv_general_dilated":
            kernel = step.invars[1].aval
            terms = kernel.size // kernel.shape[step.params["dimension_numbers"].rhs_spec[0]]
        else:
            continue
        total += 2 * terms * step.outvars[0].aval.size
    return total
