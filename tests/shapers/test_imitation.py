from pathlib import Path

import jax
import numpy as np
import pytest
import toys
from helpers import same, train, weights
from rounds import KEY, column, seen

import rlcanon
from rlcanon.core.records import Step
from rlcanon.core.spec import Spec
from rlcanon.learners.examples import Examples
from rlcanon.shapers.gail import ENTROPY_WEIGHT, Adversary

TARGETS = np.linspace(-0.8, 0.8, 200)[:, None]


class Corridor(toys.Aim):
    """An action above 0.9 ends the episode. There is no reward."""

    def __init__(self):
        super().__init__(length=50, scale=0)

    def step(self, action):
        observation, reward, _, truncated, info = super().step(action)
        return observation, reward, action[0] > 0.9, truncated, info


def answers(run):
    return np.array([run.policy.act(target) for target in TARGETS[::20]])


def adversary(reward="surviving", gradient_penalty=None):
    """Its expert answers 0.5 to the observation 0."""
    shown = (np.zeros((1, 1), "f"),), np.zeros((1, 1), "i"), None, np.float32([[0.5]])
    examples = Examples(Spec.of(toys.UNIT, toys.UNIT), *shown)
    return Adversary(reward, 5, 2, examples, 0.0, 0.01, gradient_penalty)


def test_the_discriminators_loss_is_logistic_with_entropy_and_a_penalty_on_its_slope():
    expert, ours = np.float32([[[1, 2], [1, 1]], [[0, -1], [3, 1]]])
    loss = jax.jit(lambda own: own.loss(lambda s, a: s * a, tuple(expert), tuple(ours)))
    d = 1 / (1 + np.exp(-np.array([1, 2, 0, -1])))
    entropy = -(d * np.log(d) + (1 - d) * np.log(1 - d)).mean()
    expected = -np.log([*d[:2], *(1 - d[2:])]).mean() - ENTROPY_WEIGHT * entropy
    assert loss(adversary()) == pytest.approx(expected, rel=1e-5)
    # The slopes are taken at the expert's first pair and at our last, and each is (a, s).
    assert loss(adversary(gradient_penalty=0.1)) == pytest.approx(expected + 0.1 * 2, rel=1e-5)


def test_passing_as_the_expert_replaces_the_reward():
    action = np.float32([0.5, -0.5]).reshape(2, 1, 1)
    steps = column([-100, 100], action=action)

    def paid(surviving, finishing):
        state, shaped = surviving.absorb(surviving.init(KEY), steps, KEY)
        logits = state.discriminator.tree(seen([[0], [0]]).value, action[:, 0])
        return jax.nn.sigmoid(logits), shaped.reward, finishing.before_store(state, steps).reward

    d, surviving, finishing = jax.device_get(jax.jit(paid)(adversary(), adversary("finishing")))
    assert d[0] > 0.5 > d[1]
    np.testing.assert_allclose(surviving[:, 0], -np.log(1 - d), rtol=1e-4)
    np.testing.assert_allclose(finishing[:, 0], np.log(d), rtol=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_clone_answers_as_its_expert_did(sign):
    np.savez("demos.npz", observations=TARGETS, actions=sign * TARGETS)
    run = train("bc", toys.Aim, demos="demos.npz", steps=20, learning_rate=0.02)
    assert np.abs(answers(run) - sign * TARGETS[::20]).max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["gail", "bc"])
def test_opposite_experts_give_opposite_policies_whatever_the_reward(agent):
    budget = {"steps": 30_000, "batch_size": 300} if agent == "gail" else {"steps": 30}
    runs = {}
    for sign, scale in ((1, 1), (-1, 1), (-1, -5)):
        np.savez("demos.npz", observations=TARGETS, actions=sign * TARGETS)
        given = {"demos": "demos.npz", "hidden": (16,), "eval_every": budget["steps"] // 5}
        runs[sign, scale] = run = rlcanon.train(agent, toys.Aim(scale=scale), **given | budget)
        assert np.abs(answers(run) - sign * TARGETS[::20]).mean() < 0.2
    assert same(*(weights(runs[-1, scale].path, "policy") for scale in (1, -5)))


@pytest.mark.slow
@pytest.mark.parametrize(("finishes", "sign"), [(True, -1), (False, 1)])
def test_the_reward_pays_for_finishing_only_if_the_expert_finishes_sooner(finishes, sign):
    flags = np.full(200, finishes)
    np.savez("demos.npz", observations=TARGETS, actions=0 * TARGETS + finishes, terminations=flags)
    run = train("gail", Corridor(), demos="demos.npz", steps=400)
    steps = Step.zeros(run.agent.spec, (), 1, 1).map_obs(lambda obs: obs.encoded(run.agent.spec))
    assert np.sign(run.agent.shapers[0].before_store(run.state.shapers[0], steps).reward) == sign


def test_a_run_keeps_its_demonstrations():
    np.savez("demos.npz", observations=TARGETS, actions=TARGETS)
    whole = train("bc", toys.Aim, demos="demos.npz", steps=20)
    train("bc", toys.Aim, demos="demos.npz", steps=10, model_name="m")
    Path("demos.npz").unlink()
    assert same(
        rlcanon.train(env=toys.Aim, resume=True, model_name="m", steps=20).state, whole.state
    )
    with pytest.raises(rlcanon.UsageError, match="needs --demos"):
        train("bc", toys.Aim)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["gail", "bc"])
def test_masks_and_nested_observations(agent):
    expert = rlcanon.train("dqn", toys.Auction, steps=6000, exploration_steps=2000, progress=False)
    demos = rlcanon.record(expert.policy, "demos.npz", toys.Auction, episodes=100)
    budget = {"steps": 30_000, "batch_size": 512} if agent == "gail" else {}
    run = rlcanon.train(agent, toys.Auction, demos=demos, progress=False, **budget)
    assert rlcanon.evaluate(run.policy, toys.Auction, episodes=50).mean > 3.5  # 2.5 at random


@pytest.mark.slow
def test_cloning_from_stacked_pictures():
    demos = rlcanon.record("pretrained/catch", "demos.npz", episodes=200)
    run = rlcanon.train("bc", "rlcanon/Catch-v0", demos=demos, steps=60, progress=False)
    assert rlcanon.evaluate(rlcanon.load(run.path), episodes=100).mean > 0.8
