import itertools
import random

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as check_gymnasium
from scipy import stats

import rlcanon
from rlcanon.core import keys
from rlcanon.core.features import Inputs, encode
from rlcanon.core.spec import Spec
from rlcanon.envs.compiled import spec_of
from rlcanon.envs.game2048 import Game2048

GAME = Game2048()
HEADINGS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def push(board, move):
    """The game as a person plays it: each tile walks to the wall, the nearest first."""
    down, across = HEADINGS[move]
    tiles = {(r, c): 2 ** int(board[r][c]) for r in range(4) for c in range(4) if board[r][c]}
    points, merged = 0, set()
    for row, column in sorted(tiles, key=lambda at: -(at[0] * down + at[1] * across)):
        tile = tiles.pop((row, column))
        while 0 <= row + down < 4 and 0 <= column + across < 4:
            ahead = (row + down, column + across)
            if ahead not in tiles:
                row, column = ahead
                continue
            if tiles[ahead] == tile < 32768 and ahead not in merged:
                (row, column), tile = ahead, 2 * tile
                points += tile
                merged.add(ahead)
            break
        tiles[row, column] = tile
    return [[tiles.get((r, c), 1).bit_length() - 1 for c in range(4)] for r in range(4)], points


def many_keys(count):
    return keys.child(keys.from_seed(0), np.arange(count))


def test_random_play_agrees_with_a_plain_game():
    env, chooser = gymnasium.make("rlcanon/2048-v0"), random.Random(0)
    for seed in range(20):
        (board, info), over = env.reset(seed=seed), False
        assert np.count_nonzero(board) == 2
        while True:
            legal = [push(board, move)[0] != board.tolist() for move in range(4)]
            assert info["action_mask"].tolist() == legal
            assert over == (not any(legal))
            if over:
                break
            move = chooser.randrange(4)
            slid, points = push(board, move)
            board, reward, over, cut, info = env.step(move)
            assert (reward, cut) == (points, False)
            new = board != slid
            assert new.sum() == legal[move]
            assert not np.array(slid)[new].any() and set(board[new]) <= {1, 2}


def test_boards_with_large_tiles_slide_as_in_a_plain_game():
    luck = np.random.default_rng(0)
    tiles = luck.integers(1, 14, (1500, 1, 1)) + luck.integers(0, 3, (1500, 4, 4))
    boards = (tiles * (luck.random(tiles.shape) < 0.8)).astype(np.int32)
    slid, points = map(np.asarray, jax.jit(jax.vmap(GAME.afterstates))(boards))
    for index, move in itertools.product(range(len(boards)), range(4)):
        assert (slid[index, move].tolist(), points[index, move]) == push(boards[index], move)


@pytest.mark.parametrize(
    "board",
    [
        [[1, 1, 2, 2], [3, 4, 5, 6], [7, 7, 7, 7], [3, 4, 5, 6]],  # full until it slides
        [[0, 0, 0, 1], [0, 2, 0, 2], [0, 0, 0, 0], [3, 0, 4, 0]],
    ],
)
def test_one_tile_lands_uniformly_on_the_cells_empty_after_the_slide(board):
    step = jax.jit(jax.vmap(GAME.step, (None, None, 0)))
    slid = np.array(push(board, 3)[0], np.int32)
    new = np.asarray(step(np.array(board, np.int32), 3, many_keys(100_000))[0]) - slid
    assert (np.count_nonzero(new, axis=(1, 2)) == 1).all() and not new[:, slid > 0].any()
    counts = np.stack([(new == tile).sum(0)[slid == 0] for tile in (1, 2)])
    expected = np.outer([90_000, 10_000], np.ones(counts.shape[1])) / counts.shape[1]
    assert stats.chisquare(counts.ravel(), expected.ravel()).pvalue > 1e-3

    for state, probability in zip(*map(np.asarray, jax.jit(GAME.outcomes)(slid)), strict=True):
        assert (new == state - slid).all((1, 2)).mean() == pytest.approx(probability, abs=0.005)


def test_a_game_starts_with_two_tiles_anywhere():
    boards = np.asarray(jax.jit(jax.vmap(GAME.reset))(many_keys(50_000)))
    assert (np.count_nonzero(boards, axis=(1, 2)) == 2).all()
    assert stats.chisquare(np.count_nonzero(boards, axis=0).ravel()).pvalue > 1e-3
    assert (boards == 2).sum() / 100_000 == pytest.approx(0.1, abs=0.004)


def test_it_keeps_both_contracts():
    rlcanon.check_env(GAME)
    check_gymnasium(gymnasium.make("rlcanon/2048-v0").unwrapped, skip_render_check=True)


def test_networks_see_the_board_one_hot_even_from_a_file():
    spec = Spec.from_json(spec_of(GAME).to_json(), None)
    assert spec == spec_of(GAME) and Inputs.of(spec.observations) == Inputs(((4, 4, 16),))
    board = np.arange(16).reshape(4, 4)
    features = encode(spec.observations, spec.observations.pack(board), ())
    assert np.array_equal(features.images[0], np.eye(16).reshape(4, 4, 16))
    assert rlcanon.describe("drqn-2048", "rlcanon/2048-v0").parameters == 827_492


def test_each_tile_has_its_own_look():
    picture = GAME.render(np.arange(16).reshape(4, 4))
    assert picture.dtype == np.uint8 and picture.shape == (402, 402, 3)
    assert len(np.unique(picture[20::98, 20::98].reshape(16, 3), axis=0)) == 16
