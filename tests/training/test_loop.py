import shutil

import numpy as np
import probes
import pytest
import toys
from helpers import same, train, weights
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlcanon
from rlcanon.training.logbook import read_table


@pytest.mark.parametrize("compile_env", [True, False])
def test_budgets(compile_env):
    given = {"compile_env": compile_env, "max_steps": 10}
    assert train("td3", "Pendulum-v1", steps=46, **given).steps == 46
    assert train("td3", "Pendulum-v1", max_episodes=7, **given).episodes == 7
    assert train("es", "Pendulum-v1", generations=3, **given).episodes == 12
    assert train("td3", "Pendulum-v1", minutes=0.01, **given).seconds >= 0.6


def test_the_best_policy_is_kept_beside_the_last():
    env = toys.Counter()

    def spoil(report):
        env.reward = -report.steps

    run = train("td3", env, eval_every=20, callback=spoil)
    table = read_table(run.path / "evaluations.csv")
    assert run.policy.origin.steps == table["steps"][table["eval_return"].argmax()] < run.steps
    assert not same(weights(run.path, "policy"), weights(run.path, "last"))
    assert run.score == -5 * 120, "the score is not the one that chose the policy"


def test_a_callback_watches_and_stops():
    seen = []

    def watch(report):
        seen.append((report.steps, report.policy.act([0, 1, 0])[0]))
        if report.steps == 60:
            report.stop()

    assert train("td3", "Pendulum-v1", max_steps=10, callback=watch).steps == 60
    assert [steps for steps, _ in seen] == list(range(6, 61, 6))
    assert seen[-1][1] != seen[-2][1]


def test_logs_carry_on_after_a_resume_without_a_second_warm_up():
    train("td3", "Pendulum-v1", max_steps=10, warmup_steps=100)
    run = rlcanon.train(resume=True, steps=240, progress=False)
    table = read_table(run.path / "metrics.csv")
    assert (np.diff(table["steps"]) > 0).all()
    assert np.isfinite(table["critic_loss"][table["steps"] > 100]).all()
    events = EventAccumulator(str(run.path)).Reload()
    assert [event.step for event in events.Scalars("speed/steps_per_second")] == list(
        table["steps"]
    )
    for tag in (
        "return/training",
        "return/evaluation",
        "learner/critic_loss",
        "learner/actor_loss",
    ):
        assert events.Scalars(tag)[-1].step == 240
    assert Image.open(run.path / "curve.png").size == (700, 400)


def test_a_noise_schedule_carries_on_after_a_resume():
    train("es", "Pendulum-v1", max_steps=250, generations=15, noise=0.1, noise_decay=0.9)
    run = rlcanon.train(resume=True, generations=25, progress=False)
    assert read_table(run.path / "metrics.csv")["noise"][-1] == pytest.approx(0.081)


@pytest.mark.parametrize("compile_env", [True, False])
def test_divergence_stops_the_run_and_keeps_the_good_policy(compile_env):
    given = {"max_steps": 10, "warmup_steps": 40, "eval_every": 10, "compile_env": compile_env}
    with pytest.raises(rlcanon.RunFailed, match=r"diverged: \w+_loss is (nan|-?inf) at step 4\d"):
        train("td3", "Pendulum-v1", learning_rate=1e9, hidden=(8, 8, 8, 8), **given)
    assert np.isfinite(rlcanon.evaluate(rlcanon.load(), episodes=1).mean)


def test_a_run_cannot_be_resumed_while_it_is_training():
    def meddle(report):
        with pytest.raises(rlcanon.UsageError, match="Another process is training"):
            rlcanon.train(resume=True, progress=False)
        report.stop()

    assert train("td3", "Pendulum-v1", callback=meddle).steps == 6


def test_a_slow_simulator_is_asked_for_no_more_than_was_stated(capfd):
    env = toys.Slow(0.05)
    train("td3", env, steps=40, eval_episodes=None, progress=True)
    assert "40 steps of training, and up to 40 steps of evaluation" in capfd.readouterr().err
    assert env.total <= 80


def test_a_score_is_of_whole_episodes_once_their_length_is_known(capfd):
    given = {"env": toys.Counter, "env_args": {"length": 1440, "reward": -1}, "progress": True}
    assert train("td3", steps=200, eval_episodes=None, **given).score == -200
    assert "cut at 200 steps" in capfd.readouterr().err
    resumed = rlcanon.train(resume=True, steps=4000, **given)
    assert resumed.score == resumed.policy.origin.score == -1440
    assert train("es", generations=2, **given).score == -1440


def test_a_compiled_episode_with_no_limit_is_scored_whole():
    class Long(probes.Clock):
        def step(self, state, action, key):
            return state + 1, 1.0, state[0] == 1499

    assert train("td3", Long(None), steps=4000, eval_episodes=None).score == 1500


def test_a_budget_within_the_warm_up_is_pointed_out(capfd):
    train("td3", "Pendulum-v1", steps=10, progress=True)
    assert "nothing will be learned" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"steps": 60}, "already past --steps 60"),
        ({"env": toys.Aim}, "cannot make it"),
        ({"wrappers": ["time-limit:3"]}, "cannot make it"),
        ({"steps": 200, "delete": True}, "has no checkpoint"),
    ],
)
def test_a_resume_that_would_spoil_the_run_is_refused(given, cause):
    folder = train("td3", toys.Counter, wrappers=["time-limit:4"]).path
    if given.pop("delete", False):
        shutil.rmtree(folder / "checkpoint")
    before = {path: path.read_bytes() for path in folder.glob("[!.]*.*")}
    with pytest.raises(rlcanon.UsageError, match=cause):
        rlcanon.train(resume=True, model_name=folder, **{"env": toys.Counter} | given)
    assert {path: path.read_bytes() for path in folder.glob("[!.]*.*")} == before
