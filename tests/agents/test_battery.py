"""What every registered agent must do. A new agent is covered by registering it.

The first test is quick for all of them. For most agents the others are marked slow.
"""

import json
import tomllib

import gymnasium
import jax
import numpy as np
import probes
import pytest
import toys
from helpers import (
    GENERAL,
    TOYS,
    each_of,
    every_agent,
    every_general_agent,
    in_new_process,
    same,
    serving,
    suited,
    task,
    tiny,
    tiny_flags,
    train,
    weights,
)

import rlcanon
from rlcanon import agents
from rlcanon.core.settings import convert

both_paths = pytest.mark.parametrize("compile_env", [True, False], ids=["compiled", "gymnasium"])
SHORT = {"max_steps": 10}


def checkpoint(folder):
    return weights(f"{folder}/checkpoint", "state")


@pytest.mark.parametrize("agent", agents.AGENTS)
def test_it_trains_resumes_and_is_loaded(agent):
    whole = train(agent, task(agent), steps=240, eval_episodes=0, **SHORT)
    half = train(agent, task(agent), model_name="broken", eval_episodes=0, **SHORT)
    resumed = rlcanon.train(resume=True, model_name="broken", steps=240, progress=False)
    assert same(resumed.state, whole.state)
    assert not same(half.last_policy.policy, whole.last_policy.policy)
    assert same(rlcanon.load("broken", last=True).policy, whole.last_policy.policy)


@every_agent
@both_paths
def test_a_seed_decides_the_run(agent, compile_env):
    first, again, other = (
        train(agent, task(agent), compile_env=compile_env, seed=seed, **SHORT) for seed in (1, 1, 2)
    )
    assert same(weights(first.path), weights(again.path))
    assert first.score == again.score
    assert not same(weights(first.path), weights(other.path))


@every_agent
@both_paths
def test_evaluating_leaves_training_alone(agent, compile_env):
    often, never = (
        train(agent, task(agent), compile_env=compile_env, steps=240, **SHORT, **plan)
        for plan in ({"eval_every": 14}, {"eval_episodes": 0})
    )
    assert len((often.path / "evaluations.csv").read_text().splitlines()) > 5
    assert same(weights(often.path), weights(never.path))


@every_agent
@both_paths
def test_a_resumed_run_ends_where_an_unbroken_one_does(agent, compile_env):
    # A simulator's run is exact only from the end of an episode.
    middle = 134 if compile_env and agent != "actor-mimic" else 160
    given = {"compile_env": compile_env, "eval_every": 40, **SHORT}
    whole = train(agent, task(agent), steps=320, **given)
    train(agent, task(agent), steps=middle, model_name="broken", **given)
    resumed = rlcanon.train(resume=True, model_name="broken", steps=320, progress=False)
    assert (resumed.steps, resumed.episodes) == (whole.steps, whole.episodes)
    assert same(resumed.state, whole.state)
    assert same(checkpoint(resumed.path), checkpoint(whole.path))


@pytest.mark.slow
@every_agent
def test_new_processes_repeat_and_resume_a_run(agent):
    words = ["train", agent, "--env", task(agent), "--max-steps", 10, *tiny_flags(agent)]
    whole = train(agent, task(agent), steps=240, **SHORT)
    assert in_new_process(*words, "--steps", 120, "--model-name", "m")[0] == 0
    status, out, _ = in_new_process(
        "train", "--resume", "--model-name", "m", "--steps", 240, "--json"
    )
    assert status == 0
    assert same(weights(json.loads(out)["path"]), weights(whole.path))


@every_agent
@both_paths
def test_rates_budgets_and_episode_lengths_compile_nothing(agent, compile_env, caplog):
    fields = agents.find(agent).settings.__dataclass_fields__
    rate = next(name for name in ("learning_rate", "noise", "exploration_noise") if name in fields)
    train(agent, task(agent), compile_env=compile_env, max_steps=10, **{rate: 0.01})
    length = 10 if agent == "gps" else 7  # its controllers have a row for each step
    with jax.log_compiles():
        train(
            agent, task(agent), compile_env=compile_env, max_steps=length, steps=200, **{rate: 0.02}
        )
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(0)
        assert "Compiling" in caplog.text


@every_general_agent
def test_saved_policies_act_as_they_did_in_training(agent):
    run = train(agent, toys.Aim, env_args=suited(agent, offset=1000), eval_every=20)
    observations = 1000 + np.linspace(-3, 3, 15)[:, None]
    for kept, last in ((run.policy, False), (run.last_policy, True)):
        loaded = rlcanon.load(run.path, last=last)
        actions = [loaded.act(observation) for observation in observations]
        assert np.array_equal(actions, [kept.act(observation) for observation in observations])
        assert np.ptp(actions) > 0, "the scale of observations was lost"
        assert loaded.parameter_count == kept.parameter_count
        assert kept.parameter_count > 0 or agent == "mfec"  # whose projection is never trained


@every_agent
def test_a_saved_config_repeats_the_run_and_does_not_drift(agent):
    arguments = {"Pendulum-v1": {"g": 5.0}, "MountainCar-v0": {"goal_velocity": 0.01}}
    given = {"num_envs": 4, "workers": 0, "env_args": arguments.get(task(agent))}
    run = first = train(agent, task(agent), **given, **SHORT)
    for _ in range(5):
        run = rlcanon.train(config=run.path / "config.toml", progress=False)
    assert (run.path / "config.toml").read_text() == (first.path / "config.toml").read_text()
    assert same(weights(run.path), weights(first.path))


@every_general_agent
def test_workers_change_nothing(agent):
    here, away = (
        train(
            agent, f"{TOYS}:Chatty", env_args=suited(agent, offset=3), num_envs=3, workers=workers
        )
        for workers in (0, 2)
    )
    assert same(weights(here.path), weights(away.path))


@every_general_agent
def test_a_reused_array_gives_the_same_run(agent):
    reusing, copying = (train(agent, env(**suited(agent))) for env in (toys.Reusing, toys.Aim))
    assert same(reusing.state, copying.state)


@every_general_agent
@pytest.mark.parametrize("reward", [0, 7, np.float32(1), np.array([2.0]), np.array(True)], ids=repr)
def test_constant_rewards_of_any_type_leave_weights_finite(agent, reward):
    run = train(agent, toys.Counter(**suited(agent, reward=reward)))
    assert run.score == 5 * float(np.sum(reward))
    assert all(np.isfinite(array).all() for array in weights(run.path).values())


@every_general_agent
def test_one_instance_is_enough_and_the_budget_is_kept(agent, capfd):
    made = []

    def the_only_one():
        assert not made, "a second instance"
        made.append(toys.Aim(**suited(agent)))
        return gymnasium.wrappers.TimeLimit(made[0], 5)

    train(agent, the_only_one, steps=400, eval_episodes=None, progress=True)
    assert "400 steps of training, and up to 120 steps of evaluation" in capfd.readouterr().err
    assert 400 < made[0].total <= 400 + 120
    assert made[0].closed == 1


@every_general_agent
def test_episodes_that_never_end_do_not_hang(agent):
    run = train(agent, toys.Counter(**suited(agent, length=None)), eval_episodes=None)
    assert run.steps <= 4000
    assert 0 < run.score <= 1000


@every_general_agent
@pytest.mark.parametrize("field", ["observation", "reward"])
@both_paths
def test_a_nan_names_its_field_and_step(agent, field, compile_env):
    env = probes.Clock(50, **suited(agent, spoils=field))
    with pytest.raises(rlcanon.RunFailed, match=f"The {field} is NaN.* at step 37\\b"):
        train(agent, env, compile_env=compile_env, eval_every=0)
    state = checkpoint(f"runs/{agent}-clock/001")
    assert all(np.isfinite(array).all() for array in state.values())


@every_general_agent
def test_an_exception_in_the_simulator_saves_a_checkpoint(agent):
    with pytest.raises(ZeroDivisionError):
        train(agent, toys.Faulty, env_args=suited(agent, at=90), eval_every=0, model_name="m")
    assert 80 <= rlcanon.load("m", last=True).origin.steps < 90
    resumed = rlcanon.train(env=toys.Faulty, resume=True, model_name="m", progress=False)
    assert resumed.steps == 120


@each_of(serving("discrete"))
def test_illegal_actions_are_never_taken(agent):
    exploring = {"sample_actions": True} if "population" in tiny(agent) else {}
    run = train(agent, toys.Masked, **exploring)
    assert rlcanon.evaluate(run.policy, toys.Masked).mean == 5
    assert rlcanon.gif(run.policy, "masked.gif", toys.Masked, duration=2).exists()
    for legal in range(5):
        assert run.policy.act([0], mask=np.arange(5) == legal) == legal - 1
    assert train(agent, probes.Forbidden(), **exploring).score > 0


@pytest.mark.parametrize("agent", [a for a in GENERAL if len(agents.find(a).actions) == 1])
def test_what_an_agent_cannot_serve_is_refused_before_the_first_step(agent, tmp_path):
    env = toys.Aim(discrete=agent in serving("continuous"))
    with pytest.raises(rlcanon.UsageError, match=r"Agents that can serve it: .*es, cem"):
        train(agent, env)
    assert env.total == 0
    assert not (tmp_path / "runs").exists()


@each_of(name for name in agents.AGENTS if "hidden" in tiny(name))
def test_a_network_too_large_for_memory_is_refused_with_its_size(agent, tmp_path):
    with pytest.raises(rlcanon.UsageError, match=r"needs [\d,.]+ GB"):
        train(agent, task(agent), hidden=(400_000, 400_000))
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
@every_agent
def test_every_preset_trains_and_gives_way_to_flags(agent):
    for preset in agents.find(agent).presets:
        given = {"preset": preset, "steps": 20, "max_steps": 5, "progress": False}
        given |= {"replay_size": 100} if "replay_size" in tiny(agent) else {}
        if "replay_size" not in tiny(agent) and "batch_size" in tiny(agent):
            given["batch_size"] = 100  # a paper's may be a million steps
        if agent == "gps":  # it refuses a budget that ends in pre-training
            given |= {"pretraining_rounds": 0, "updates": 2}
        env = agents.find(agent).homes.get(preset, task(agent))
        assert np.isfinite(rlcanon.train(agent, env, **given).score)

        run, settings = train(agent, env, **given), agents.find(agent).settings
        kept = tomllib.loads((run.path / "config.toml").read_text())
        for name in tiny(agent).keys() - given.keys():
            assert convert(settings, name, kept[name]) == convert(settings, name, tiny(agent)[name])
        if "hidden" in tiny(agent):
            assert run.policy.parameter_count < 15_000, "the preset's network was kept"
