"""What the on-policy learners share, and the losses of PPO and A3C."""

import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
import toys
from assembled import learner_of, once
from gymnasium.spaces import Box, Discrete
from helpers import same, train
from rounds import KEY, column, seen

import rlcanon
from rlcanon.agents import config
from rlcanon.core.actions import actions_of
from rlcanon.core.features import Inputs
from rlcanon.envs.classic import CartPole
from rlcanon.envs.compiled import spec_of
from rlcanon.learners.policy.baselines import LinearBaseline
from rlcanon.learners.policy.ppo import Old
from rlcanon.learners.policy.samples import Sample, returns, shuffled
from rlcanon.networks.blueprint import Blueprint
from rlcanon.policies.sampling import Actor, Sampling
from rlcanon.training.agent import Cadence
from rlcanon.training.compiled_collector import CompiledCollector

slow = pytest.mark.slow


def test_advantages_match_hand_worked_numbers_across_both_kinds_of_end():
    steps = column([1, 2, 3, 4, 5], terminated=[3], truncated=[1])
    next_values = np.array([[10], [20], [30], [40], [50]], "f")
    expected = [1 + 0.5 * (0.75 * 10 + 0.25 * 12), 2 + 0.5 * 20, 3 + 0.5 * (22.5 + 1), 4, 5 + 25]
    np.testing.assert_allclose(returns(steps, next_values, 0.5, 0.25)[:, 0], expected)


@pytest.mark.parametrize("end", ["terminated", "truncated"])
def test_a_huge_reward_in_the_next_episode_changes_no_advantage(end):
    calm, huge = (
        returns(column([1, 1, reward], **{end: [1]}), np.ones((3, 1), "f"), 0.9, 1)[:2]
        for reward in (0, 1e9)
    )
    assert same(calm, huge)


@pytest.mark.parametrize(
    ("agent", "given"),
    [
        ("a2c", {"learning_rate": 0.02, "optimiser": "adam"}),
        ("reinforce", {"baseline": "linear"}),
        pytest.param("a2c", {"learning_rate": 0.02, "compile_env": False}, marks=slow),
        pytest.param("ppo", {"learning_rate": 0.005}, marks=slow),
        pytest.param("trpo", {"baseline_learning_rate": 0.01}, marks=slow),
    ],
)
def test_a_time_limit_is_not_an_end(agent, given):
    for terminates, value in ((False, 10), (True, 1)):
        env = probes.OneState(1, terminates)
        run = train(agent, env, steps=8000, discount=0.9, eval_episodes=0, **given)
        learner, state, obs = run.agent.learner, run.state.learner, seen([[0]], np.zeros(1, "i"))
        if hasattr(learner, "baseline"):
            believed = learner.baseline.values(state.baseline, obs)
        else:
            model = state.weights.tree
            alone = Sample(jax.tree.map(lambda x: x[None], obs), None, None, None)
            believed = model.judge(alone._replace(memory=model.actor.network.start(1)))[1]
        assert believed.item() == pytest.approx(value, rel=0.1)


def test_an_epoch_takes_each_row_at_most_once_in_a_new_order():
    epochs = np.asarray(shuffled(KEY, 100, 30, 2)).reshape(2, 90)
    assert all(len(set(epoch)) == 90 for epoch in epochs)
    assert epochs.max() < 100
    assert not same(*epochs)


def test_the_linear_baseline_recovers_a_function_of_its_features():
    luck, baseline = np.random.default_rng(0), LinearBaseline(Inputs(vector=3))
    vector, time = luck.normal(size=(500, 3)) * [1, 1, 0], luck.integers(500, size=500, dtype="i")
    targets = (7 + vector[:, 0] - 2 * vector[:, 1] ** 2 + (time / 100) ** 3).astype("f")
    fitted = baseline.fit(baseline.init(KEY), seen(vector, time), targets, KEY)
    np.testing.assert_allclose(baseline.values(fitted, seen(vector, time)), targets, atol=0.3)
    assert baseline.values(fitted, seen(vector, time + 10_000)).max() <= targets.max()


@pytest.mark.parametrize(
    ("network", "spare"), [("mlp-lstm", 1), pytest.param("a3c-mujoco", 0, marks=slow)]
)
def test_learning_replays_the_memory_with_which_the_policy_acted(network, spare):
    spec, blueprint = spec_of(CartPole()), Blueprint.of(network, spare=spare, hidden=(8, 8))

    @jax.jit
    def stepwise_and_replayed():
        actor = Actor.new(blueprint, Inputs(vector=4), spec.actions, 1.0, KEY)
        policy, world = Sampling(actor, None), CompiledCollector(CartPole(), spec, 7)
        steps = world.collect(world.init(Cadence(copies=3), policy, KEY), policy, 20, KEY)[1]
        steps = steps.map_obs(lambda obs: obs.encoded(spec))
        heads = jax.vmap(lambda *now: actor.step(*now)[1])(steps.extras.before, steps.obs)
        sample = Sample.of(steps, heads, 5)
        return sample.weight, actor.unroll(sample.memory, sample.obs)

    for stepwise, replayed in zip(*map(jax.tree.leaves, stepwise_and_replayed()), strict=True):
        np.testing.assert_allclose(stepwise, replayed, atol=1e-5)


@pytest.mark.parametrize("correlation", [None, 0.9])
@pytest.mark.parametrize("space", [Discrete(3), Box(-1, 1, (1,))], ids=["choice", "box"])
def test_actions_follow_the_distribution_however_their_luck_is_correlated(space, correlation):
    actions, count = actions_of(space), 20_000
    actor = Actor.new(Blueprint.of("linear"), Inputs(vector=1), actions, 0.5, KEY)
    outputs = np.log([[1, 2, 5]], dtype="f") if space.shape == () else np.array([[0.9]], "f")
    policy = Sampling(jax.tree.map(lambda x: outputs if x.ndim == 2 else x, actor), correlation)
    memory, drawn, act = policy.start(jnp.arange(count)), [], jax.jit(Sampling.__call__)
    for time in range(2):
        obs = seen(np.ones((count, 1)), np.full(count, time, "i"))
        memory, action, _ = act(policy, memory, obs, KEY + np.uint32(time))
        drawn.append(np.asarray(action[:, 0]))
        if space.shape == ():
            np.testing.assert_allclose(np.bincount(drawn[-1]) / count, [1 / 8, 2 / 8, 5 / 8], 0.06)
        else:
            np.testing.assert_allclose([drawn[-1].mean(), drawn[-1].std()], [0.9, 0.5], atol=0.02)
    assert np.corrcoef(*drawn)[0, 1] == pytest.approx(
        correlation or 0, abs=0.3 if correlation else 0.03
    )


def test_the_learner_sees_the_frames_that_the_policy_saw():
    run = train("a2c", probes.Clock(), frames=3, normalise_observations=False, eval_episodes=0)
    agent, world = run.agent, CompiledCollector(probes.Clock(), run.agent.spec, 4)
    policy = agent.explorer(run.state)
    steps = world.collect(world.init(Cadence(), policy, KEY), policy, 6, KEY)[1]
    batch = agent.shaped(run.state, steps)
    stacks = [[0, 0, 0], [0, 0, 1], [0, 1, 2], [1, 2, 3], [0, 0, 0], [0, 0, 1]]
    assert batch.obs.value.vector[:, 0].tolist() == stacks
    assert batch.next_obs.value.vector[3, 0].tolist() == [2, 3, 4]


def test_ppo_pushes_a_ratio_only_until_its_clip():
    learner = learner_of("ppo", network="linear", value_weight=0, saturation_penalty=0)
    model = once(lambda: learner.init(KEY).weights.tree)
    sample = Sample(seen([[[1.0]]]), np.full((1, 1, 1), 0.5, "f"), None, ())
    now = sample.log_probability(model.actor)
    loss = jax.jit(jax.value_and_grad(lambda *given: learner.loss(*given)[0]))
    for ratio, advantage, gain, moves in [
        (1.1, 1, 1.1, True),
        (1.5, 1, 1.2, False),
        (0.5, 1, 0.5, True),
        (0.5, -1, -0.8, False),
        (1.5, -1, -1.5, True),
    ]:
        old = Old(now - np.log(ratio), 0 * now + advantage, 0 * now)
        value, gradient = loss(model, sample._replace(weight=old))
        assert value == pytest.approx(-gain, rel=1e-4)
        assert any(leaf.any() for leaf in jax.tree.leaves(gradient)) == moves


def test_the_actor_critics_gradient_has_a_bootstrapped_advantage_that_trains_no_critic():
    given = {"discount": 0.5, "gae_lambda": 1, "value_weight": 0.3, "entropy_weight": 0.25}
    learner, actions = learner_of("a2c", network="linear", **given), np.float32([1.5, -0.5, 0.1])
    steps = column([1, 2, 4], action=actions[:, None, None], obs=seen(np.ones((3, 1, 1))))
    mean, deviation, value = 0.2, 0.5, 2.0

    def gradient():
        state, vector = learner.init(KEY), jnp.array([mean, np.log(deviation), value], "f")
        return learner.gradients(state._replace(weights=state.weights.at(vector)), steps, KEY)[0]

    advantages = np.array([3, 4, 4]) + value / np.array([8, 4, 2]) - value
    z = (actions - mean) / deviation
    terms = [advantages * z / deviation, advantages * (z**2 - 1) + 0.25, 2 * 0.3 * advantages]
    np.testing.assert_allclose(once(gradient), -np.mean(terms, axis=1), rtol=1e-5)


@pytest.mark.parametrize("pixels", [False, True])
@pytest.mark.parametrize("preset", ["paper", "paper-lstm", "paper-mujoco"])
def test_a3cs_presets_have_the_papers_epsilon_and_clip_for_a_summed_loss(preset, pixels):
    given = {"agent": "a3c", "env": "Any-v0", "preset": preset}
    settings = config.resolve(given, {}, pixels=pixels).settings
    terms = rlcanon.agents.on_policy.cadence(settings, 16, settings.batch_size).size
    assert settings.optimiser_epsilon * terms**2 == pytest.approx(0.1)
    assert settings.gradient_clip * terms == pytest.approx(40)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ppo", "a2c", "reinforce", "tnpg", "trpo", "rwr", "reps"])
def test_it_learns_cartpole(agent):
    run = rlcanon.train(agent, "CartPole-v1", steps=50_000, eval_episodes=0, progress=False)
    assert rlcanon.evaluate(run.policy, episodes=3).mean > 150  # 22 at random


@pytest.mark.parametrize(
    "agent", ["ppo", pytest.param("trpo", marks=slow), pytest.param("a3c", marks=slow)]
)
def test_memory_solves_a_delayed_cue(agent):
    given = {"network": "lstm", "hidden": (16,), "steps": 60_000, "eval_episodes": 0}
    run = rlcanon.train(agent, probes.DelayedCue(), progress=False, **given)
    assert rlcanon.evaluate(rlcanon.load(run.path), probes.DelayedCue(), episodes=50).mean == 1


@pytest.mark.parametrize("agent", ["ppo", *(pytest.param(a, marks=slow) for a in ("trpo", "reps"))])
def test_it_learns_with_masks_and_nested_observations(agent):
    run = rlcanon.train(agent, toys.Auction, steps=12_000, eval_episodes=0, progress=False)
    assert rlcanon.evaluate(run.policy, toys.Auction, episodes=50).mean > 3.75  # 2.5 at random
