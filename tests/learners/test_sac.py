import jax
import numpy as np
import pytest
from assembled import learner_of, once
from rounds import KEY, seen
from scipy import stats

import rlcanon
from rlcanon.core.features import Inputs
from rlcanon.core.records import Step
from rlcanon.learners.sac import SACState, pi
from rlcanon.networks.blueprint import Blueprint
from rlcanon.training.logbook import METRICS, read_table


def test_the_squashed_density_integrates_to_one():
    actor = Blueprint.of("mlp", spare=1).build(Inputs(vector=1), 1, KEY)
    noise = np.linspace(-6, 6, 4001, dtype="f")[:, None]
    action, log_density = jax.jit(pi)(actor, seen(np.ones((4001, 1))), noise)
    assert np.trapezoid(np.exp(log_density), action[:, 0]) == pytest.approx(1, abs=2e-3)


def at_one_state():
    """Where the draws are N(0.3, 0.5), alpha is 0.2, and two critics each win at one action."""
    learner = learner_of("sac", network="linear", discount=0.5, target_entropy=-2)
    actor, critics, targets = once(learner.init, KEY)
    state = SACState(
        actor._replace(weights=actor.weights.at(np.float32([0.3, np.log(0.5), np.log(0.2)]))),
        critics._replace(weights=targets.at(np.float32([1, 2, 1, -3]))),
        targets.at(np.float32([5, 1, 5, -1])),
    )
    return learner, state, seen(np.ones((3, 1)))


NOISE = np.float32([[0.7], [-1.5], [0.2]])
DRAWN = 0.3 + 0.5 * NOISE[:, 0]
ACTION = np.tanh(DRAWN)
LOG_DENSITY = stats.norm(0.3, 0.5).logpdf(DRAWN) - np.log(1 - ACTION**2)


def test_the_target_is_the_smaller_target_critic_with_its_entropy():
    learner, state, obs = at_one_state()
    ended = np.array([False, False, True])
    steps = Step(obs, None, np.ones(3, "f"), obs, ended, ~ended)
    expected = 1 + 0.5 * ~ended * (5 - abs(ACTION) - 0.2 * LOG_DENSITY)
    np.testing.assert_allclose(once(lambda: learner.targets(state, steps, NOISE)), expected, 1e-5)


def test_the_actor_seeks_value_and_entropy_and_the_temperature_seeks_its_target():
    learner, state, obs = at_one_state()
    slopes = jax.grad(lambda own: learner.actor_loss(own, state.critics.tree, obs, NOISE)[0])
    found = np.hstack([x.ravel() for x in jax.tree.leaves(once(slopes, state.actor.tree))])
    # Of alpha log pi - min Q, in the number drawn.
    slope = 0.2 * 2 * ACTION - np.where(ACTION > 0, -3, 2) * (1 - ACTION**2)
    expected = slope.mean(), (slope * (DRAWN - 0.3)).mean() - 0.2, 2 - LOG_DENSITY.mean()
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_it_solves_pendulum_with_the_entropy_that_it_seeks():
    run = rlcanon.train("sac", steps=10_000, eval_episodes=0, progress=False)
    assert rlcanon.evaluate(run.policy, episodes=20, seed=10_000).mean > -250
    assert read_table(run.path / METRICS)["entropy"][-1] == pytest.approx(-1, abs=0.3)
