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
    agent, state, key = jax.tree.map(_on_device, run.agent), run.state, jnp.zeros(2, jnp.uint32)
    cadence = agent.cadence
    if agent.learner.on_host or agent.source.apart or cadence.trials:
        return None
    copies = cadence.episodes or cadence.copies

    def act(state):
        explorer, obs = agent.explorer(state), Obs.zeros(agent.spec, copies).encoded(agent.spec)
        return explorer(explorer.start(jnp.arange(copies)), obs, key)

    def remember(state):
        return agent.remember(state, agent.blank_round(state, key), key)

    def update(state, latest):
        return agent.update(state, agent.draw(state, latest, key, 0), agent.clock(state), key, 0)

    acting = operations(jax.make_jaxpr(act)(state).jaxpr) / copies
    if cadence.episodes:
        return acting
    absorbing, remembered = jax.make_jaxpr(remember, return_shape=True)(state)
    updating = cadence.updates * operations(jax.make_jaxpr(update)(*remembered).jaxpr)
    return acting + (operations(absorbing.jaxpr) + updating) / cadence.size


def _on_device(leaf):
    """Plain numbers stay, so that loops keep their known lengths."""
    return jnp.asarray(leaf) if hasattr(leaf, "shape") else leaf


def operations(jaxpr):
    """Of products and convolutions. A loop whose length is not known beforehand counts once."""
    total = 0
    for step in jaxpr.eqns:
        if step.primitive.name == "cond":  # which may seldom be taken
            continue
        total += step.params.get("length", 1) * sum(map(operations, jaxprs_in_params(step.params)))
        if step.primitive.name == "dot_general":
            summed = step.params["dimension_numbers"][0][0]
            terms = math.prod(step.invars[0].aval.shape[axis] for axis in summed)
            total += 2 * terms * step.outvars[0].aval.size
        elif step.primitive.name == "correlation":  # rlcanon's convolution, or a gradient of it
            arrays = [each.aval for each in step.invars]
            place = ("images", "kernel", "maps").index(step.params["wanted"])
            _, kernel, maps = *arrays[:place], step.outvars[0].aval, *arrays[place:]
            total += 2 * kernel.size * maps.size // maps.shape[-1]
    return total
