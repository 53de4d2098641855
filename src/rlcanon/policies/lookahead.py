"""The policy that knows a game's moves, and has learned only what their afterstates are worth."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.features import Inputs, decode, encode
from rlcanon.core.observations import Observations
from rlcanon.core.records import Obs
from rlcanon.core.spec import Spec
from rlcanon.envs.afterstates import AfterstateEnv
from rlcanon.envs.unwrapping import game_in
from rlcanon.networks.blueprint import Blueprint
from rlcanon.nn.network import Network, as_rows
from rlcanon.policies.saved import Reader, Saved

_STATES_AT_ONCE = 64  # in a search, at each depth


class Moves(NamedTuple):
    """Each move from each state, [batch, moves]."""

    afterstates: Any
    values: Array  # of the afterstates
    worths: Array  # the reward and the discounted value; minus infinity if the move is illegal

    @property
    def best(self) -> Array:
        """The value of each state, which is nothing if the game is over."""
        best = self.worths.max(1)
        return jnp.where(best == -jnp.inf, 0, best)


class Lookahead(Saved):
    """Takes the move of most worth. With a `depth` above 1 it searches by expectimax."""

    knows_rules: ClassVar[bool] = True

    network: Network
    unit: Array  # the size of a typical reward
    discount: Array
    blueprint: Blueprint = eqx.field(static=True)
    observations: Observations = eqx.field(static=True)
    game: AfterstateEnv = eqx.field(static=True)
    depth: int = eqx.field(static=True, default=1)

    @classmethod
    def new(cls, spec: Spec, blueprint: Blueprint, game: AfterstateEnv, key: Array) -> "Lookahead":
        network, one = blueprint.build(Inputs.of(spec.observations), 1, key), jnp.float32(1)
        return cls(network, one, one, blueprint, spec.observations, game)

    @classmethod
    def blank(cls, described: dict[str, Any], reader: Reader) -> Saved:
        return cls.new(reader.spec, reader.blueprint(described), game_in(reader.rules), reader.key)

    def description(self) -> dict[str, Any]:
        return self.blueprint.description

    @property
    def unexportable(self) -> str | None:
        search = f"it searches {self.depth} moves ahead. Load it without search_depth"
        return search if self.depth > 1 else None

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        worths = self.moves(self.states(obs), obs.mask).worths
        return memory, worths.argmax(1, keepdims=True).astype(jnp.int32), ()

    def states(self, obs: Obs) -> Any:
        return self.observations.unpack(decode(self.observations, obs.value))

    def moves(self, states: Any, legal: Array | None = None, depth: int | None = None) -> Moves:
        legal = jax.vmap(self.game.legal)(states).astype(bool) if legal is None else legal
        afterstates, rewards = jax.vmap(self.game.afterstates)(states)
        values = self._value(as_rows(afterstates), legal.ravel(), depth or self.depth)
        values = values.reshape(legal.shape)
        worths = jnp.where(legal, rewards + self.discount * values, -jnp.inf)
        return Moves(afterstates, values, worths)

    def output(self, afterstates: Any) -> Array:
        packed = tuple(part.find(afterstates) for part in self.observations.parts)
        return self.network(encode(self.observations, packed, packed[0].shape[:1]))[:, 0]

    def expand(self, output: Array) -> Array:
        """A value from an output, which is roughly its square root. Values span many scales."""
        return self.unit * output * (jnp.abs(output) + 2)

    def slope(self, output: Array) -> Array:
        """The derivative of `expand`."""
        return 2 * self.unit * (jnp.abs(output) + 1)

    def _value(self, afterstates: Any, wanted: Array, depth: int) -> Array:
        if depth == 1:
            return self.expand(self.output(afterstates))
        states, chances = jax.vmap(self.game.outcomes)(afterstates)
        best = _only_where(
            (wanted[:, None] & (chances > 0)).ravel(),
            lambda some: self.moves(some, depth=depth - 1).best,
            as_rows(states),
        )
        return (chances * best.reshape(chances.shape)).sum(1)


def _only_where(wanted: Array, function: Callable[[Any], Array], rows: Any) -> Array:
    """The function of the wanted rows, and 0 for the rest. Most branches of a search are empty."""
    size = len(wanted)
    (places,) = jnp.nonzero(wanted, size=size + _STATES_AT_ONCE, fill_value=size)

    def turn(index: Array, results: Array) -> Array:
        some = jax.lax.dynamic_slice_in_dim(places, index * _STATES_AT_ONCE, _STATES_AT_ONCE)
        found = function(jax.tree.map(lambda x: x.at[some].get(mode="clip"), rows))
        return results.at[some].set(found, mode="drop")

    turns = -(-wanted.sum() // _STATES_AT_ONCE)
    return jax.lax.fori_loop(0, turns, turn, jnp.zeros(size, jnp.float32))
