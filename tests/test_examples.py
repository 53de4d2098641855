"""Each example's own command learns its task, and the command that it suggests next works."""

import dataclasses
import json
import runpy
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest
from helpers import ROOT, same, train
from scipy.special import logsumexp

import rlcanon
from rlcanon.core.records import Obs, Step

# The least that each must score; a random policy gets about -5,000, -40 and -1,200.
FLOORS = {"gymnasium_env": -1000, "compiled_env": -12, "custom_network": -250, "huber_td3": -250}
FLOORS["afterstate_game"] = 450  # against 390 at random
FLOORS["items_env"] = -6  # against -12 at random
FLOORS["munchausen"] = 400  # of 500, against 22 at random
SLOW = {"munchausen", "items_env", "compiled_env", "custom_network", "afterstate_game"}


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.stem, marks=[pytest.mark.slow] * (path.stem in SLOW))
        for path in sorted(ROOT.glob("examples/*.py"))
    ],
)
def test_example(path, rlcanon_command):
    shutil.copytree(ROOT / "examples", "examples")
    line = runpy.run_path(str(path), run_name="__main__")["__doc__"].strip().splitlines()[-1]
    status, _, errors = rlcanon_command(*shlex.split(line)[1:])
    assert status == 0
    _, _, *again = shlex.split(errors.split("Next: ")[1])
    assert json.loads(rlcanon_command("test", *again, "--json")[1])["mean"] > FLOORS[path.stem]
    assert rlcanon_command("gif", *again, "--duration", 1, "--output", "it.gif")[0] == 0
    assert Path("it.gif").exists()


def test_the_changed_loss_is_the_one_that_trains():
    huber = runpy.run_path(str(ROOT / "examples/huber_td3.py"))["agent"]
    changed, plain = (train(agent, "Pendulum-v1").state.learner for agent in (huber, "td3"))
    assert not same(changed.critics.weights, plain.critics.weights)


def test_the_munchausen_target_is_the_papers():
    spec = SimpleNamespace(actions=SimpleNamespace(offsets=np.array([0])))
    learner = runpy.run_path(str(ROOT / "examples/munchausen.py"))["Munchausen"](
        spec,
        None,
        0,
        0.9,
        temperature=0.5,
        log_policy_weight=0.8,
        target_period=1,
        final_epsilon=0,
        exploration_steps=0,
    )
    now, later = np.float32([[1, 1.5, 0]] * 3), np.float32([[2, 9, 1]] * 3)
    legal = np.array([[True, False, True]] * 3)
    action, terminated = np.array([[0], [2], [1]]), np.array([False, False, True])
    steps = Step(Obs(now, None, 0), action, 3.0, Obs(later, legal, 0), terminated, False)

    # A softmax's expected value plus its entropy is a log-sum-exp, here of the legal values.
    advantages = np.array([1, 0, 1.5]) - 0.5 * logsumexp(now[0] / 0.5)
    future = 0.9 * 0.5 * logsumexp(np.array([2, 1]) / 0.5)
    assert advantages[1] < -1 < advantages[0]
    expected = 3 + 0.8 * np.maximum(advantages, -1) + future * ~terminated
    np.testing.assert_allclose(learner.targets(jnp.asarray, steps), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"presets": {"default": {}}}, "no budget"), ({"learner": "Needy"}, "has the field patience")],
)
def test_an_incomplete_recipe_is_told_what_it_lacks(changes, cause):
    names = runpy.run_path(str(ROOT / "examples/munchausen.py"))
    recipe = next(each for each in names.values() if isinstance(each, rlcanon.Recipe))

    class Needy(names["Munchausen"]):
        patience: int

    changes = changes | {"learner": Needy} if "learner" in changes else changes
    with pytest.raises(rlcanon.UsageError, match=cause):
        rlcanon.train(dataclasses.replace(recipe, **changes), "CartPole-v1")
