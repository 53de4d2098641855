import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
import toys
from assembled import learner_of, once
from gymnasium.spaces import Box
from helpers import same, train

import rlcanon
from rlcanon.core import keys
from rlcanon.core.features import Features
from rlcanon.core.records import Clock, Obs, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.critics import mu, q
from rlcanon.learners.ddpg import DDPG
from rlcanon.networks.blueprint import Blueprint
from rlcanon.nn.batch_norm import MOMENTUM
from rlcanon.training.collecting import decide

KEY = keys.from_seed(0)
LEARNER = DDPG(
    spec=Spec.of(Box(-1, 1, (3,)), Box(-1, 1, (2,))),
    network=Blueprint.of("ddpg"),
    frames=1,
    learning_rate=1e-3,
    actor_learning_rate=1e-4,
    weight_decay=0.01,
    saturation_penalty=0.0,
    reward_scale=1.0,
    discount=0.9,
    tau=0.25,
    exploration_noise=0.2,
    noise_reversion=0.15,
)
SMALL = dataclasses.replace(LEARNER, network=Blueprint.of("mlp", hidden=(4,)))


def seen(vector):
    return Obs(Features((), vector), None, np.zeros(vector.shape[:-1], np.int32))


LUCK = np.random.default_rng(0).normal(size=(1, 16, 9)).astype("f")
OBS = seen(5 + LUCK[0, :, :3])
BATCH = Step(
    seen(5 + LUCK[..., :3]),
    np.tanh(LUCK[..., 3:5]),
    LUCK[..., 5],
    seen(LUCK[..., 6:]),
    np.zeros((1, 16), bool),
    None,
)


@jax.jit
def before_and_after(learner):
    state = learner.init(KEY)
    return state, learner.update(state, BATCH, None, KEY)[0]


@jax.jit
def wandering(warming_up):
    """The noise and the actions of 2,000 copies, whose episodes last 50 steps."""
    explorer = SMALL.explorer(SMALL.init(KEY), Clock(0, warming_up))

    def step(memory, time):
        obs = Obs.zeros(SMALL.spec, 2000)._replace(time=jnp.full(2000, time % 50))
        memory, action, _ = decide(SMALL.spec, explorer, memory, obs, keys.child(KEY, time))
        return memory, (SMALL.exploration_noise * memory[1], action)

    return jax.lax.scan(step, explorer.start(jnp.arange(2000)), jnp.arange(51))[1]


def test_the_noise_settles_at_its_stationary_deviation_and_restarts_with_each_episode():
    noise, actions = map(np.asarray, wandering(False))
    assert noise[49].std() == pytest.approx(0.2 / np.sqrt(1 - 0.85**2), rel=0.04)
    assert np.corrcoef(noise[48].ravel(), noise[49].ravel())[0, 1] == pytest.approx(0.85, abs=0.02)
    assert noise[50].std() == pytest.approx(0.2, rel=0.04)
    assert abs(np.corrcoef(noise[49].ravel(), noise[50].ravel())[0, 1]) < 0.06
    np.testing.assert_allclose(
        actions[49], np.clip(actions[0, 0] - noise[0, 0] + noise[49], -1, 1), atol=1e-6
    )


def test_the_warm_up_is_uniform_at_every_step():
    actions = np.asarray(wandering(True)[1])
    for time in (0, 49):
        quartiles = np.quantile(actions[time], [0.25, 0.5, 0.75])
        np.testing.assert_allclose(quartiles, [-0.5, 0, 0.5], atol=0.05)


def test_the_critic_regresses_on_the_target_networks_and_the_actor_climbs_it():
    learner = learner_of("ddpg", network="linear", discount=0.9, tau=0.25, learning_rate=0.1)
    (x, action, later), reward = LUCK[..., :3, None].transpose(2, 0, 1, 3), BATCH.reward
    steps = Step(seen(x), action, reward, seen(later), reward > 0.5, reward < 0)
    actor, critic, target_actor, target_critic = map(np.float32, ([0.3], [1, -2], [-0.7], [3, 0.5]))

    def update():
        old = learner.init(KEY)
        state = old._replace(
            actor=old.actor._replace(weights=old.target_actor.at(actor)),
            critic=old.critic._replace(weights=old.target_critic.at(critic)),
            target_actor=old.target_actor.at(target_actor),
            target_critic=old.target_critic.at(target_critic),
        )
        return learner.update(state, steps, None, KEY)[0]

    new, inputs = once(update), np.c_[x[0], action[0]]
    values = np.c_[later[0], np.tanh(later[0] * target_actor)] @ target_critic
    errors = inputs @ critic - (reward[0] + 0.9 * ~steps.terminated[0] * values)
    # After one step, Adam's momentum is a tenth of the gradient.
    np.testing.assert_allclose(10 * new.critic.adam.mu, 2 * errors @ inputs / 16, rtol=1e-4)
    slope = new.critic.weights.vector[1] * (x / np.cosh(actor * x) ** 2).mean()
    np.testing.assert_allclose(10 * new.actor.adam.mu, -slope, rtol=1e-4)
    for old, own, target in zip((target_actor, target_critic), new[:2], new[2:], strict=True):
        np.testing.assert_allclose(target.vector, 0.75 * old + 0.25 * own.weights.vector, 1e-5)


def test_the_statistics_of_batch_norm_reach_the_targets():
    state, mean = before_and_after(LEARNER)[1], MOMENTUM * OBS.value.vector.mean(0)
    pairs = (state.actor, state.critic, 1), (state.target_actor, state.target_critic, LEARNER.tau)
    for actor, critic, share in pairs:
        for chain in (actor.tree.body, critic.tree.chain):
            np.testing.assert_allclose(chain.layers[0].mean.value, share * mean, rtol=1e-5)


def test_after_a_hard_copy_the_targets_answer_as_the_networks_do():
    @jax.jit
    def answers(actor, critic):
        return mu(actor.tree, OBS), q(critic.tree, OBS, BATCH.action[0])

    before, after = before_and_after(dataclasses.replace(LEARNER, tau=1.0))
    online = answers(after.actor.weights, after.critic.weights)
    for own, copied, old in zip(online, answers(*after[2:]), answers(*before[2:]), strict=True):
        np.testing.assert_allclose(own, copied, atol=1e-6)
        assert np.abs(own - old).max() > 1e-3


def test_acting_uses_the_running_statistics_and_not_those_of_its_batch():
    state = before_and_after(LEARNER)[1]
    act = jax.jit(lambda state, obs: LEARNER.policy(state)((), obs, KEY)[1])
    others = seen(np.concatenate([OBS.value.vector[:1], 100 * OBS.value.vector[1:]]))
    assert np.array_equal(act(state, OBS)[0], act(state, others)[0])


def test_each_network_has_its_own_rate_and_only_the_critics_matrices_decay():
    before, after = before_and_after(dataclasses.replace(LEARNER, weight_decay=1e6))
    old, new = (state.critic.tree.chain.layers[1] for state in (before, after))
    large = np.abs(old.weight) > 0.01
    np.testing.assert_allclose(
        (old.weight - new.weight)[large], 1e-3 * np.sign(old.weight)[large], rtol=1e-3
    )
    moved = after.actor.tree.head.weight - before.actor.tree.head.weight
    assert np.abs(moved).max() == pytest.approx(1e-4, rel=0.02)
    scales = after.critic.tree.chain.layers[2].scale
    assert (scales > 1).any()


@pytest.mark.parametrize(("terminates", "value"), [(False, 5), (True, 0.5)])
def test_a_time_limit_is_not_an_end(terminates, value):
    given = {"discount": 0.9, "tau": 0.2, "learning_rate": 0.01, "reward_scale": 0.5}
    run = train(
        "ddpg",
        probes.OneState(1, terminates),
        steps=1500,
        eval_episodes=0,
        compile_env=False,
        **given,
    )
    obs, learned = seen(np.zeros((2, 1), "f")), run.state.learner
    believed = q(learned.critic.tree, obs, mu(learned.actor.tree, obs))
    assert believed[0] == pytest.approx(value, rel=0.05)


def test_it_learns_pendulum():
    run = rlcanon.train("ddpg", steps=6000, progress=False)
    assert run.score > -200  # -1,170 at random


def test_batch_norm_is_refused_where_there_is_none():
    with pytest.raises(rlcanon.UsageError, match="mlp has no batch norm"):
        train("ddpg", "Pendulum-v1", batch_norm=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "critic"),
    [
        ({"preset": "paper"}, 4 * (3 + 400) + 4 * 400 + 402 * 300 + 301),
        ({"preset": "benchmark"}, 4 * 400 + 402 * 300 + 301),
        ({"network": "naf-ddpg"}, 4 * 200 + 202 * 200 + 201),
    ],
)
def test_a_papers_actor_comes_with_its_critic_and_is_saved(given, critic):
    run = train("ddpg", "Pendulum-v1", hidden=None, **given)
    assert run.state.learner.critic.weights.vector.size == critic
    assert same(rlcanon.load(run.path, last=True).act([1, 0, 2]), run.last_policy.act([1, 0, 2]))


@pytest.mark.slow
def test_acting_and_evaluating_change_no_statistics():
    given = {"network": "ddpg", "hidden": None, "warmup_steps": 1000, "eval_every": 40}
    short, long = (train("ddpg", "Pendulum-v1", steps=steps, **given) for steps in (1, 120))
    assert same(short.state.learner, long.state.learner)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ddpg", "naf", "td3"])
def test_a_simulators_pictures_are_stacked_kept_on_the_host_and_resumed(agent):
    env = toys.Spaces(Box(0, 255, (20, 20, 3), np.uint8))
    whole = train(agent, env, steps=80)
    assert (whole.agent.source.apart, whole.agent.source.frames) == ((0,), 3)
    train(agent, env, steps=40, model_name="broken")
    resumed = rlcanon.train(env=env, resume=True, model_name="broken", steps=80, progress=False)
    assert same(resumed.state, whole.state)


@pytest.mark.slow
def test_td3_resumes_a_run_on_pictures_that_was_saved_without_an_album():
    env = toys.Spaces(Box(0, 255, (20, 20, 3), np.uint8))
    run = train("td3", env, steps=40, album=False, normalise_images=False)
    config = run.path / "config.toml"
    lines = config.read_text().splitlines()
    config.write_text("\n".join(x for x in lines if not x.startswith(("album", "normalise_im"))))
    resumed = rlcanon.train(env=env, resume=True, steps=80, progress=False)
    assert (resumed.steps, resumed.agent.source.apart) == (80, ())


@pytest.mark.slow
def test_the_papers_settings_learn_pendulum():
    assert rlcanon.train("ddpg", preset="paper", steps=20_000, progress=False).score > -400


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ddpg", "td3"])
def test_correlated_noise_finds_the_flag(agent):
    assert rlcanon.train(agent, "MountainCarContinuous-v0", progress=False).score > 90
