"""The game 2048. A board holds exponents: 0 is an empty cell, and 1 the tile 2."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from rlcanon.core import keys
from rlcanon.core.observations import Board
from rlcanon.envs.afterstates import AfterstateEnv

KINDS = 16  # so the largest tile is 32,768, and two of those do not merge
FOURS = 0.1
_SHIFTS = np.array([0, 4, 8, 12], np.int32)  # a line of four cells is one number of 16 bits


class Game2048(AfterstateEnv):
    """The moves are up, right, down and left. The reward is the sum of the tiles a move makes."""

    max_steps = 100_000  # stops a player who repeats an illegal move
    render_fps = 20

    def __init__(self) -> None:
        self.observation_space = Board((4, 4), KINDS)
        self.action_space = spaces.Discrete(4)

    def reset(self, key: Array) -> Array:
        first, second = _luck(key, 2, 2)
        return _spawn(_spawn(jnp.zeros((4, 4), jnp.int32), first), second)

    def legal(self, state: Array) -> Array:
        columns, rows = _lines(state)
        (up, down), (left, right) = (_slide(lines)[0] for lines in (columns, rows))
        return (jnp.stack([up, right, down, left]) != jnp.stack([columns, rows] * 2)).any(-1)

    def afterstates(self, state: Array) -> tuple[Array, Array]:
        ((up, down), vertical), ((left, right), horizontal) = map(_slide, _lines(state))
        boards = jnp.stack([_cells(up).T, _cells(right), _cells(down).T, _cells(left)])
        return boards, jnp.stack([vertical, horizontal] * 2).astype(jnp.float32)

    def outcomes(self, afterstate: Array) -> tuple[Array, Array]:
        empty = afterstate == 0
        places = np.eye(16, dtype=np.int32).reshape(16, 4, 4) * empty
        share = empty.ravel() / jnp.maximum(empty.sum(), 1)
        boards = afterstate + jnp.concatenate([places, 2 * places])
        return boards, jnp.concatenate([(1 - FOURS) * share, FOURS * share])

    def chance(self, afterstate: Array, key: Array) -> Array:
        return _spawn(afterstate, _luck(key, 2))

    def milestones(self, state: Any) -> dict[str, bool]:
        return {f"tile {2**exponent}": exponent <= state.max() for exponent in range(1, KINDS)}

    def render(self, state: Array) -> np.ndarray:
        from rlcanon.envs.game2048_picture import draw

        return draw(np.asarray(state))


def _luck(key: Array, *shape: int) -> Array:
    return jax.random.uniform(keys.philox(key), shape, jnp.float32)


def _spawn(board: Array, luck: Array) -> Array:
    """Two uniform numbers choose an empty cell, and its new tile."""
    empty = board.ravel() == 0
    # A running count. As a product it is one kernel, and `cumsum` is many.
    rank = empty.astype(jnp.float32) @ np.triu(np.ones((16, 16), np.float32))
    chosen = empty & (rank == jnp.floor(luck[0] * rank[-1]) + 1)
    return jnp.where(chosen.reshape(4, 4), 1 + (luck[1] < FOURS).astype(board.dtype), board)


def _lines(board: Array) -> tuple[Array, Array]:
    """The columns, and the rows."""
    return (board << _SHIFTS[:, None]).sum(0), (board << _SHIFTS).sum(1)


def _cells(lines: Any) -> Any:
    return (lines[:, None] >> _SHIFTS) & (KINDS - 1)


def _slide(lines: Array) -> tuple[tuple[Array, Array], Array]:
    """The lines slid toward their first cell and toward their last, which earn the same points."""
    forward, backward, points = (jnp.asarray(table)[lines] for table in _slides())
    return (forward, backward), points.sum()


@functools.cache
def _slides() -> tuple[np.ndarray, ...]:
    """What `_slide` gives for every possible line."""
    cells = _cells(np.arange(KINDS**4))
    (forward, points), (backward, _) = _merged(cells), _merged(cells[:, ::-1])
    lines = [(slid << _SHIFTS).sum(1) for slid in (forward, backward[:, ::-1])]
    return tuple(table.astype(np.int32) for table in (*lines, points))


def _merged(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells, points = _closed_up(cells), np.zeros(len(cells), int)
    for first in range(3):
        tile = cells[:, first]
        merges = (tile == cells[:, first + 1]) & (tile > 0) & (tile < KINDS - 1)
        points += np.where(merges, 2 << tile, 0)
        cells[merges, first] += 1
        cells[merges, first + 1] = 0
    return _closed_up(cells), points


def _closed_up(cells: np.ndarray) -> np.ndarray:
    return np.take_along_axis(cells, np.argsort(cells == 0, axis=1, kind="stable"), axis=1)
