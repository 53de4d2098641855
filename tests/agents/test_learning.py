"""Each agent learns, with the defaults that a user gets."""

import probes
import pytest
import toys
from helpers import every_agent

import rlcanon

SEARCHES = ["es", "cem", "cma-es"]


def test_td3_solves_pendulum():
    run = rlcanon.train(progress=False)
    assert (run.steps, run.episodes) == (40_000, 200)
    assert rlcanon.evaluate(run.policy, episodes=100, seed=10_000).mean >= -145


def test_es_solves_mountaincar():
    run = rlcanon.train("es", progress=False)
    assert rlcanon.evaluate(run.policy, episodes=300, seed=10_000).mean >= -100


@pytest.mark.parametrize("agent", SEARCHES)
def test_searches_solve_cartpole(agent):
    run = rlcanon.train(agent, "CartPole-v1", progress=False)
    assert rlcanon.evaluate(run.policy, episodes=20).mean >= 475


def test_the_paper_preset_of_es_reaches_the_flag():
    run = rlcanon.train("es", preset="paper", generations=400, progress=False)
    assert run.policy.parameter_count == 6
    assert run.score > -150


def test_the_paper_preset_of_es_learns_when_every_return_is_below_the_shift():
    given = {"generations": 40, "noise": 0.5, "population": 20, "env_args": {"scale": 1000}}
    run = rlcanon.train("es", toys.Aim, preset="paper", progress=False, **given)
    assert rlcanon.evaluate(run.last_policy, toys.Aim, episodes=50).mean > -1000  # -2,000 at first


@every_agent
@pytest.mark.parametrize(("offset", "scale"), [(1000, 1000), (1000, 0.001)])
def test_defaults_learn_in_any_units(agent, offset, scale):
    budget = {"steps": 3000} if agent == "td3" else {"generations": 50}
    env = toys.Aim(offset, scale, ends="terminated")
    run = rlcanon.train(agent, env, progress=False, **budget)
    error = -rlcanon.evaluate(run.policy, env, episodes=50).mean / 5 / scale
    assert error < 0.2  # 0.4 for a policy that ignores what it sees


@pytest.mark.parametrize("agent", SEARCHES)
def test_memory_solves_a_delayed_cue(agent):
    given = {"generations": 40, "episodes_per_member": 8, "hidden": (4,), "progress": False}
    run = rlcanon.train(agent, probes.DelayedCue(), network="lstm", **given)
    assert rlcanon.evaluate(rlcanon.load(run.path), probes.DelayedCue(), episodes=50).mean == 1


@pytest.mark.slow
def test_es_learns_swimmer():
    pytest.importorskip("mujoco")
    assert rlcanon.train("es", "Swimmer-v5", progress=False).score > 180
