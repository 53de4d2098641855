"""Several seeds at once."""

import csv
import json
import runpy
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest
import toys
from helpers import ROOT, TOYS, process, same, tiny_flags, train, weights

import rlcanon
from rlcanon.core import runs

FRAGILE = """
import os, pathlib, gymnasium, numpy as np

class Fragile(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1), gymnasium.spaces.Box(-1, 1)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, "f"), {}

    def step(self, action):
        if pathlib.Path("crash").exists():
            pathlib.Path("crash").unlink()
            os._exit(9)
        return np.zeros(1, "f"), -abs(float(action[0]) - 0.5), True, False, {}
"""


def test_each_seed_is_the_run_that_it_would_be_alone_and_all_resume(rlcanon_command):
    words = ["--env", f"{TOYS}:Aim", "--max-steps", 10, "--model-name", "m", "--jobs", 1, "--json"]
    status, out, _ = rlcanon_command(
        "train", "td3", *words, *tiny_flags("td3"), "--steps", 60, "--seed", 3, "--seeds", 2
    )
    assert (status, [Path(run["path"]).name for run in json.loads(out)["runs"]]) == (
        0,
        ["001", "002"],
    )
    Path("again.toml").write_text('seed = 3\nmodel_name = "m"')
    resumed = rlcanon.train(env=toys.Aim, resume=True, config="again.toml", steps=120, jobs=1)
    alone = train("td3", toys.Aim, seed=4, max_steps=10)
    assert [(run.seed, run.steps) for run in resumed] == [(3, 120), (4, 120)]
    assert same(weights(resumed[1]), weights(alone.path))
    assert not same(weights(resumed[0]), weights(alone.path))
    assert same(resumed[1].last_policy.policy, alone.last_policy.policy)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"seeds": 0}, "--seeds must be at least 1"),
        ({"seeds": 2, "env": toys.Aim()}, "environment of its own"),
        ({"seeds": 2, "env": "CartPole-v1"}, "needs continuous"),
        ({"seeds": 2, "callback": threading.Lock().locked}, "must be copied"),
        ({"seeds": 2, "ray": "ppo"}, "named before it"),
        ({"jobs": 2}, "Give --seeds"),
        ({"ray": True}, "--ray spreads several seeds"),
    ],
)
def test_a_mistake_leaves_no_folder(given, cause, tmp_path):
    with pytest.raises(rlcanon.UsageError, match=cause):
        rlcanon.train("td3", **given)
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_a_worker_that_dies_costs_one_seed_which_resumes():
    Path("fragile.py").write_text(FRAGILE)
    Path("crash").touch()
    with pytest.raises(rlcanon.RunFailed, match=r"1 of 2 runs failed.*status 9"):
        train("td3", "fragile.py:Fragile", seeds=2, jobs=1)
    resumed = rlcanon.train(env="fragile.py:Fragile", resume=True, progress=False)
    assert [run.steps for run in resumed] == [120, 120]


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_saves_the_seeds_under_way(sent):
    child = process("train", "--seeds", 3, "--jobs", 1, "--steps", 10**9, *tiny_flags("td3"))
    table = Path("runs/td3-pendulum/001/evaluations.csv")
    while child.poll() is None and not (table.exists() and table.read_text().count("\n") > 1):
        time.sleep(0.1)
    child.send_signal(sent)
    assert "--resume --model-name td3-pendulum" in child.communicate(timeout=60)[1]
    assert child.returncode == 130
    assert rlcanon.load(table.parent, last=True).origin.steps > 0
    assert len(runs.find_launch("td3-pendulum")) == 3


@pytest.mark.slow
def test_the_tracker_example_forwards_every_report_of_every_seed():
    shutil.copy(ROOT / "examples/scripts/tracker.py", ".")
    runpy.run_path("tracker.py", run_name="__main__")
    for folder in runs.find_launch("tracked"):
        with (folder / "metrics.csv").open() as file:
            reported = [int(row["steps"]) for row in csv.DictReader(file)]
        lines = Path(f"tracked-{int(folder.name) - 1}.jsonl").read_text().splitlines()
        assert [json.loads(line)["step"] for line in lines] == reported != []
