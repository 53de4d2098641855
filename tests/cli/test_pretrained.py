import json
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest

import rlcanon
from rlcanon.api import side_by_side


@pytest.mark.parametrize(
    ("name", "floor"), [("pendulum", -200), ("mountaincar", -105), ("2048-drqn", 15_000)]
)
def test_a_shipped_policy_solves_its_task(name, floor):
    assert rlcanon.evaluate(f"pretrained/{name}", episodes=20).mean > floor


def test_test_reports_the_interval_and_the_tiles(rlcanon_command):
    status, out, err = rlcanon_command("test", "--model", "pretrained/2048", "--json")
    report = json.loads(out)
    reach = 2.262 * np.std(report["returns"], ddof=1) / np.sqrt(10)
    assert status == 0 and report["mean"] > 70_000
    assert report["interval"] == pytest.approx(report["mean"] + np.array([-reach, reach]), 1e-3)
    assert report["reached"]["tile 2"] == 1 and report["reached"]["tile 32768"] < 1
    assert "95% interval" in err and "Reached tile 8192" in err and "tile 16:" not in err


def test_games_side_by_side_are_those_of_gymnasium(monkeypatch):
    monkeypatch.setattr(side_by_side, "_SLOTS", 3)  # so that slots are used again
    policy, env = rlcanon.load("pretrained/2048"), gymnasium.make("rlcanon/2048-v0")
    assert policy.parameter_count < 200_000
    totals, largest = [], []
    for seed in range(5, 12):
        (board, _), total = env.reset(seed=seed), 0
        for _ in range(135):
            board, reward, *_ = env.step(policy.act(board))
            total += reward
        totals.append(total)
        largest.append(board.max())
    for wrappers in ([], [gymnasium.Wrapper]):
        played = rlcanon.evaluate(policy, episodes=7, seed=5, max_steps=135, wrappers=wrappers)
        assert (played.returns, played.lengths) == (totals, [135] * 7)
        assert played.reached["tile 256"] == np.mean(np.array(largest) >= 8)


def test_a_fault_is_named_though_episodes_are_played_side_by_side():
    given = {"env": "rlcanon/NoisyPendulum-v0", "env_args": {"noise": float("inf")}}
    with pytest.raises(rlcanon.RunFailed, match="infinite at step 1 of episode 1"):
        rlcanon.evaluate("pretrained/pendulum", **given)


def test_a_search_agrees_with_a_plain_sum_over_spawns():
    plain, deep = (rlcanon.load("pretrained/2048", search_depth=depth).policy for depth in (1, 2))
    board = np.int32([[5, 4, 3, 1], [2, 2, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
    moves = jax.jit(lambda board: deep.moves(board[None]))(board)
    best = jax.jit(lambda board: plain.moves(board[None]).best[0])
    for move in (1, 2, 3):
        slid, expected = np.array(moves.afterstates[0, move]), 0.0
        empty = np.argwhere(slid == 0)
        for cell in empty:
            for tile, chance in ((1, 0.9), (2, 0.1)):
                spawned = slid.copy()
                spawned[tuple(cell)] = tile
                expected += chance * float(best(spawned)) / len(empty)
        assert moves.values[0, move] == pytest.approx(expected, 1e-5)
    assert moves.worths[0, 0] == -np.inf


def test_gif_and_list_know_the_shipped_models(rlcanon_command):
    assert rlcanon_command("gif", "--model", "pretrained/2048", "--duration", 0.5)[0] == 0
    assert Path("2048.gif").is_file()
    assert "pretrained/2048" in rlcanon_command("list", "models")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("test --model pretrained/2084", "Did you mean 'pretrained/2048'"),
        ("test --model pretrained/pendulum --search-depth 2", "afterstate-td"),
        ("test --model pretrained/2048 --search-depth 0", "at least 1"),
        ("train --resume --model-name pretrained/2048", "no run to go on from"),
    ],
)
def test_a_mistake_is_explained(line, cause, rlcanon_command):
    status, _, err = rlcanon_command(*line.split())
    assert status == 2 and cause in err
