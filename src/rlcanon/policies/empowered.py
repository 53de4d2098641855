"""The policy that seeks empowerment, and the one that tries out plans for it."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.actions import Choices
from rlcanon.core.contracts import Policy
from rlcanon.core.features import Inputs
from rlcanon.core.records import Obs, select
from rlcanon.core.spec import Spec
from rlcanon.networks.blueprint import Blueprint
from rlcanon.networks.empowerment import Empowerment
from rlcanon.networks.general import Mlp
from rlcanon.policies.moves import best_legal
from rlcanon.policies.saved import Reader, Saved

_PAPERS_WIDTH = 100


class Empowered(Saved):
    """Takes the move whose successor it expects to be most empowered.

    It has no simulator to show it successors: `gains` has learned what each move adds to the
    estimate. The policy's extra is its estimate for the present state, in nats.
    """

    model: Empowerment
    gains: Mlp
    beta: Array
    blueprint: Blueprint = eqx.field(static=True)
    actions: Choices = eqx.field(static=True)

    @classmethod
    def new(cls, spec: Spec, blueprint: Blueprint, horizon: int, key: Array) -> "Empowered":
        """The blueprint is of a whole `Empowerment`, or else of its encoder."""
        assert isinstance(spec.actions, Choices)
        inputs, moves = Inputs.of(spec.observations), math.prod(spec.actions.counts)
        if issubclass(blueprint.network, Empowerment):
            model = blueprint.build(inputs, moves, keys.child(key, 0))
        else:
            width = (dict(blueprint.options).get("hidden") or (_PAPERS_WIDTH,))[-1]
            encoder = blueprint.build(inputs, width, keys.child(key, 0))
            model = Empowerment(inputs, moves, keys.child(key, 1), horizon, encoder, width)
        width = jax.eval_shape(lambda: model.encode(inputs.zeros(1))).shape[1]
        gains = Mlp(Inputs(vector=width), moves, keys.child(key, 2), (width,))
        return cls(model, gains, jnp.float32(1), blueprint, spec.actions)

    @classmethod
    def blank(cls, described: dict[str, Any], reader: Reader) -> Saved:
        return cls.new(reader.spec, reader.blueprint(described), described["horizon"], reader.key)

    def description(self) -> dict[str, Any]:
        return self.blueprint.description | {"horizon": self.model.horizon}

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        code = self.model.encode(obs.value)
        action = best_legal(self.actions, self.gains.stack(code), obs.mask)
        return memory, action, self.model.psi(code) / self.beta


class OpenLoop(Policy):
    """Draws a plan from the source, move by move, blind to all but the state where it began.

    An episode begins part of the way through a plan, so that plans begin at every time. Its extras
    are the move that it meant and that move's place in the plan. If a mask forbids the move, it
    makes the first legal one.
    """

    model: Empowerment
    actions: Choices = eqx.field(static=True)
    uniform: bool = eqx.field(static=True)

    def start(self, slots: Array) -> Any:
        width, moves = self.model.normaliser.layers[0].weight.shape[0], self.model.source.size
        code = jnp.zeros((len(slots), width), jnp.float32)
        plan = jnp.zeros((len(slots), self.model.horizon, moves), jnp.float32)
        return code, plan, jnp.zeros(len(slots), jnp.int32)

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        (code, plan, step), rows, horizon = memory, jnp.arange(len(obs.time)), self.model.horizon
        luck = jax.random.uniform(keys.philox(keys.child(key, 0)), step.shape, jnp.float32)
        step = jnp.where(obs.first, (luck * horizon).astype(jnp.int32), step)
        code = select(step == 0, self.model.encode(obs.value), code)
        logits = self.model.source_logits(code, plan)[rows, step]
        logits = jnp.zeros_like(logits) if self.uniform else logits
        move = jax.random.categorical(keys.philox(keys.child(key, 1)), logits).astype(jnp.int32)
        meant = jax.nn.one_hot(move, plan.shape[-1], dtype=plan.dtype)
        action = best_legal(self.actions, meant, obs.mask)
        return (code, plan.at[rows, step].set(meant), (step + 1) % horizon), action, (move, step)
