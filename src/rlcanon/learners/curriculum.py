"""MazeBase's curriculum: harder games while most are won, and easier ones while most are lost."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from rlcanon.core.contracts import Policy
from rlcanon.core.records import Obs, Step


class Standing(NamedTuple):
    difficulty: Array
    games: Array  # since the last judgement
    wins: Array


class Curriculum(eqx.Module):
    harder_above: float
    easier_below: float
    games: int  # the fewest that a judgement rests on
    stride: float
    steps: float  # after these, every game has the full difficulty

    def init(self) -> Standing:
        return Standing(jnp.float32(0), jnp.int32(0), jnp.int32(0))

    def update(self, standing: Standing, steps: Step, elapsed: Array) -> Standing:
        games, wins = tally(steps)
        games, wins = standing.games + games, standing.wins + wins
        due, rate = games >= self.games, wins / jnp.maximum(games, 1)
        change = jnp.select([rate > self.harder_above, rate < self.easier_below], [1, -1], 0)
        difficulty = jnp.clip(standing.difficulty + due * change * self.stride, 0, 1)
        difficulty = jnp.where(elapsed >= self.steps, 1, difficulty)
        return Standing(difficulty, ~due * games, ~due * wins)


def tally(steps: Step) -> tuple[Array, Array]:
    """The games that ended, and those of them that were won."""
    ended, won = steps.terminated | steps.truncated, steps.terminated & (steps.reward >= 0)
    return ended.sum(), won.sum()


class Practising(Policy):
    """Asks for games of some difficulty. Only an explorer does, so no score is ever taken there."""

    inner: Policy
    level: Array

    def difficulty(self) -> Array:
        return self.level

    def start(self, slots: Array) -> Any:
        return self.inner.start(slots)

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        return self.inner(memory, obs, key)
