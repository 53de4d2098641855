"""No run is lost to a signal, a kill or a full disk."""

import errno
import os
import random
import signal
import time
from pathlib import Path

import psutil
import pytest
from helpers import TOYS, process, same, tiny_flags, train, weights

import rlcanon
from rlcanon.core import files
from rlcanon.training.logbook import read_table

RUN = Path("runs/m/001")
LONG = ["train", "td3", *tiny_flags("td3"), "--model-name", "m", "--steps", "1e9"]


def saved_steps():
    path = RUN / "checkpoint/state.safetensors"
    return files.read_header(path, "checkpoint")["progress"]["steps"] if path.exists() else -1


def wait_until(condition, child):
    deadline = time.time() + 120
    while not condition():
        assert child.poll() is None, child.communicate()
        assert time.time() < deadline
        time.sleep(0.005)


def finish_and_compare():
    total = saved_steps() + 4000
    resumed = rlcanon.train(resume=True, model_name="m", steps=total, progress=False)
    whole = rlcanon.train(config=RUN / "config.toml", progress=False)
    assert same(resumed.state, whole.state)
    steps = list(read_table(RUN / "metrics.csv")["steps"])
    assert steps == sorted(set(steps))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run(number):
    child = process(*LONG)
    wait_until((RUN / "policy.safetensors").exists, child)
    child.send_signal(number)
    _, errors = child.communicate(timeout=60)
    assert child.returncode == 130
    assert "--resume" in errors and "Traceback" not in errors
    assert saved_steps() > 0
    finish_and_compare()


def test_a_signal_reaches_a_run_whose_simulator_is_stuck():
    child = process(*LONG, "--env", f"{TOYS}:Slow", "--env-arg", "seconds=1000")
    wait_until(lambda: saved_steps() == 0, child)
    time.sleep(2)
    child.terminate()
    assert "It is saved at step 0" in child.communicate(timeout=60)[1]
    assert child.returncode == 130


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.slow)])
def test_kills_at_random_moments_lose_no_run(kills):
    chance = random.Random(kills)
    # A checkpoint after every chunk, so that most kills land in the middle of one.
    words = [*LONG, "--checkpoint-seconds", 1e-6, "--replay-size", 3000]
    for _ in range(kills):
        before, child = max(saved_steps(), 0), process(*words)
        wait_until(lambda before=before: saved_steps() > before, child)
        time.sleep(chance.uniform(0, 0.2))
        child.kill()
        child.communicate()
        for policy in RUN.glob("*.safetensors"):
            rlcanon.load(policy).act([0, 1, 0])
        words = ["train", "--resume", "--model-name", "m"]
    finish_and_compare()


@pytest.mark.parametrize("room", range(6))
def test_a_full_disk_leaves_the_last_checkpoint_whole(room, monkeypatch):
    train("td3", "Pendulum-v1", model_name="m", eval_episodes=0)
    writes = iter(range(room + 3))

    def fsync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(rlcanon.RunFailed, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        rlcanon.train(resume=True, steps=10**6, checkpoint_seconds=1e-6, progress=False)
    assert not list(RUN.rglob("*.draft"))
    finish_and_compare()


def test_replay_is_written_once_and_dropped_when_overwritten():
    def segments():
        return {path.name: path.stat().st_mtime_ns for path in RUN.glob("checkpoint/replay-*")}

    train("td3", "Pendulum-v1", model_name="m", steps=60)
    first = segments()
    rlcanon.train(resume=True, steps=90, progress=False)
    assert segments().items() > first.items()
    assert segments().keys() - first.keys() == {"replay-60-90.safetensors"}
    rlcanon.train(resume=True, steps=170, progress=False)
    assert segments().keys() == {"replay-60-90.safetensors", "replay-90-170.safetensors"}


@pytest.mark.parametrize("name", ["state", "replay-20-120"])
def test_a_damaged_checkpoint_is_reported_and_left_alone(name):
    train("td3", "Pendulum-v1", model_name="m")
    path, policy = RUN / f"checkpoint/{name}.safetensors", weights(RUN)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(rlcanon.UsageError, match="cut short"):
        rlcanon.train(resume=True, steps=200)
    assert same(weights(RUN), policy)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "usual", "given"),
    [("td3", 40_000, {}), ("td3", 40_000, {"compile_env": False}), ("es", 20_000_000, {})],
)
def test_memory_is_flat_over_ten_times_the_usual_run(agent, usual, given):
    sizes = {}

    def watch(report):
        sizes[report.steps] = psutil.Process().memory_info().rss / 1e6

    rlcanon.train(
        agent, steps=10 * usual, callback=watch, checkpoint_seconds=2, progress=False, **given
    )
    early = max(size for steps, size in sizes.items() if steps <= 2 * usual)
    print(f"{early:.0f} MB early, {max(sizes.values()):.0f} MB at most")
    assert max(sizes.values()) < early + 25
