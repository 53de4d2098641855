import dataclasses

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
import toys
from assembled import learner_of, once
from gymnasium.spaces import Box, Discrete
from helpers import same, train
from rounds import seen

import rlcanon
from rlcanon.core import keys
from rlcanon.core.features import Features
from rlcanon.core.records import Clock, Obs, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.naf.dynamics import Dynamics, Samples
from rlcanon.learners.naf.imagination import Rollouts
from rlcanon.learners.naf.naf import NAF, NAFState
from rlcanon.networks.blueprint import Blueprint
from rlcanon.replay.uniform import Replay

KEY = keys.from_seed(0)
LEARNER = NAF(
    spec=Spec.of(Box(-1, 1, (1,)), Box(-1, 1, (3,))),
    network=Blueprint.of("mlp", hidden=(8,)),
    frames=1,
    shaped_noise=False,
    learning_rate=1e-3,
    saturation_penalty=0.0,
    discount=0.9,
    tau=0.1,
    exploration_noise=0.1,
    noise_reversion=1.0,
)


@pytest.mark.parametrize("network", [LEARNER.network, Blueprint.of("naf")], ids=["mlp", "naf"])
def test_q_is_a_dense_quadratic_whose_peak_is_the_value_at_the_policys_action(network):
    learner, luck = dataclasses.replace(LEARNER, network=network), np.random.default_rng(0)
    features, action = Features((), 3 * luck.normal(size=(20, 1))), luck.uniform(-1, 1, (20, 3))

    @jax.jit
    def answers():
        state = learner.init(KEY)
        own, best = state.network.tree, learner.policy(state)((), Obs(features, None, 0), KEY)[1]
        return best, *own.heads(features), own.q(features, best), own.q(features, action)

    best, value, entries, peak, q = map(np.asarray, answers())
    lower = np.zeros((20, 3, 3))
    lower[:, *np.tril_indices(3)] = entries
    lower[:, *np.diag_indices(3)] = np.exp(lower[:, *np.diag_indices(3)])
    precision, miss = lower @ lower.swapaxes(1, 2), action - best
    assert np.linalg.eigvalsh(precision).min() > 0
    advantage = -np.einsum("bi,bij,bj->b", miss, precision, miss) / 2
    np.testing.assert_allclose(q, value + advantage, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(peak, value, atol=1e-6)
    assert (q < peak).all()


def test_the_target_is_the_target_networks_value_of_the_next_state():
    learner = learner_of("naf", network="linear", discount=0.9, tau=0.25)
    x, action, later, reward = np.random.default_rng(0).normal(size=(4, 1, 8)).astype("f")
    obs, next_obs = seen(x[..., None]), seen(later[..., None])
    steps = Step(obs, action[..., None], reward, next_obs, reward > 0, reward < 0)
    own, target = np.float32([[0.3, 2, -0.4], [1, -3, 1]])  # for the mean, the value and log L

    def update():
        network, blank = learner.init(KEY)
        state = NAFState(network._replace(weights=blank.at(own)), blank.at(target))
        return learner.update(state, steps, None, KEY)

    new, metrics = once(update)
    q = own[1] * x - (np.exp(own[2] * x) * (action - np.tanh(own[0] * x))) ** 2 / 2
    errors = q - (reward + 0.9 * ~steps.terminated * target[1] * later)
    assert metrics["loss"] == pytest.approx((errors**2).mean(), rel=1e-5)
    moved = 0.75 * target + 0.25 * new.network.weights.vector
    np.testing.assert_allclose(new.target.vector, moved, rtol=1e-5)


def test_shaped_noise_has_the_inverse_of_the_precision_as_its_covariance():
    learner = dataclasses.replace(LEARNER, shaped_noise=True)
    obs = Obs(Features((), np.full((3, 1), 4, "f")), None, np.zeros(3, int))

    @jax.jit
    def answers():
        state = learner.init(KEY)
        explorer = learner.explorer(state, Clock(0, False))
        return explorer.innovation(obs, np.eye(3)), state.network.tree.factor(obs.value)[0]

    images, lower = map(np.asarray, answers())
    inverse = np.linalg.inv(lower @ lower.T)
    np.testing.assert_allclose(images.T @ images, 3 * inverse / np.trace(inverse), atol=1e-4)


def test_the_fit_recovers_a_linear_system_that_changes_in_time_and_its_quadratic_reward():
    luck, (horizon, slots) = np.random.default_rng(0), (60, 200)
    units, offset = np.array([100, 0.01]), np.array([1000, 0])
    x, u = luck.normal(size=(horizon, slots, 2)), luck.uniform(-1, 1, (horizon, slots, 1))

    def mean(time, x, u):
        return x @ np.array([[0.9, 0.2], [-0.1, 0.8]]) + u * np.where(time < 30, 0.5, -0.5) + 0.1

    def pay(x, u):
        return x[..., 0] - (x**2).sum(-1) - 0.3 * u[..., 0] ** 2

    later = mean(np.arange(horizon)[:, None, None], x, u) + [0.1, 0.02] * luck.normal(size=x.shape)
    later[:, 150:] = 1e3  # slots that hold no sample
    arrays = offset + units * x, u, offset + units * later, pay(x, u), 0 * u[..., 0]
    samples = Samples(*(array.astype("f") for array in arrays), np.full(horizon, 150))
    model, step = jax.jit(Dynamics.fit)(samples), jax.jit(Dynamics.step)
    x, u = np.array([0.5, -1]), np.array([0.8])
    for time in (10, 50):
        quiet, reward, chance = step(model, time, offset + units * x, u, np.zeros(2))
        np.testing.assert_allclose((quiet - offset) / units, mean(time, x, u), atol=0.03)
        assert (reward, chance) == pytest.approx((pay(x, u), 0), abs=0.01)
        noisy = step(model, time, offset + units * x, u, np.ones(2))[0]
        np.testing.assert_allclose((noisy - quiet) / units, [0.1, 0.02], rtol=0.2)


ROLLOUTS = Rollouts(LEARNER.spec, Replay(400, 8), 6, 4, 2, None, updates=7, last_step=100.0)


@jax.jit
def imagined(length, terminates, steps):
    """Over 40 steps of a task that shows and pays its time: the last state, and the updates."""
    explorer = LEARNER.explorer(LEARNER.init(KEY), Clock(0, False))

    def obs(time):
        return Obs((jnp.full((1, 1, 1), time, "f"),), None, jnp.full((1, 1), time))

    def step(state, count):
        time, one = count % length, jnp.ones((1, 1), bool)
        over = one & (time == length - 1)
        action = 0.01 * jnp.sin(count * jnp.array([[[1.0, 2.3, 3.7]]]))
        flags = over & terminates, over & ~terminates
        real = Step(obs(time), action, jnp.float32(time * one), obs(time + 1), *flags)
        clock = Clock(count, jnp.bool(False), steps + count)
        return ROLLOUTS.imagine(state, real, explorer, clock, keys.child(KEY, count))

    blank = ROLLOUTS.init(Step.zeros(LEARNER.spec, (), 1, 1))
    return jax.lax.scan(step, blank, jnp.arange(40))


def dreams(ring):
    return jax.tree.map(lambda x: np.asarray(x)[: int(ring.filled)], ring.rows.records)


@pytest.mark.parametrize(("length", "terminates"), [(6, False), (3, False), (6, True)])
def test_rollouts_keep_their_time_and_stop_where_the_episodes_did(length, terminates):
    state, updates = imagined(length, terminates, 0.0)
    assert updates.tolist() == [0] * (2 * length - 1) + [7] * (41 - 2 * length)
    steps = dreams(state.ring)
    assert set(steps.obs.time) == set(range(length))
    assert np.count_nonzero(updates) < len(steps.reward) < 4 * np.count_nonzero(updates)
    np.testing.assert_allclose(steps.next_obs.value[0][:, 0], steps.next_obs.time, atol=0.05)
    np.testing.assert_allclose(steps.reward, steps.obs.time, atol=0.1)
    last = steps.next_obs.time == length
    assert np.array_equal(steps.truncated, last)
    assert steps.terminated[last].any() == terminates
    chance = jax.jit(Dynamics.step)(state.dynamics, 5, np.full(1, 5.0), np.zeros(3), np.zeros(1))[2]
    assert (chance > 0.5) == terminates
    assert steps.terminated[steps.obs.time < 3].mean() < 0.2


def test_imagination_is_switched_off():
    assert imagined(6, False, 80.0)[1].tolist() == [0] * 11 + [7] * 9 + [0] * 20


@pytest.mark.parametrize(("terminates", "value"), [(False, 10), (True, 1)])
def test_a_time_limit_is_not_an_end(terminates, value):
    given = {"discount": 0.9, "tau": 0.2, "learning_rate": 0.01, "eval_episodes": 0}
    run = train("naf", probes.OneState(1, terminates), steps=1500, compile_env=False, **given)
    believed = run.state.learner.network.tree.value(Features((), np.zeros((2, 1), "f")))
    assert believed[0] == pytest.approx(value, rel=0.05)


@pytest.mark.slow
def test_it_learns_to_reach_with_imagination():
    given = {"steps": 1500, "updates_per_step": 1, "tau": 0.005, "progress": False}
    run = rlcanon.train("naf", preset="imagination", **given)
    assert run.score > -25  # -71 at random, and about -45 with no imagination
    assert run.state.learner.network.adam.count == 1500 + 10 * (1500 - 249)


@pytest.mark.parametrize(
    ("env", "cause"),
    [(toys.Spaces(Discrete(3)), "real numbers"), (toys.Counter(), "Set --max-steps")],
)
def test_what_cannot_be_imagined_is_refused(env, cause):
    with pytest.raises(rlcanon.UsageError, match=cause):
        train("naf", env, rollout_length=2)


class Puck(gymnasium.Env):
    """To be pushed to the origin. It is in odd units, and tells nobody its reward function."""

    observation_space = gymnasium.spaces.Dict(place=Box(0, 2e3, (2,)), speed=Box(-1, 1, (2,)))
    action_space = Box(0, 10, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.uniform(0.5, 1.5, 2), np.zeros(2)
        return self.seen(), {}

    def step(self, action):
        self.speed = 0.8 * self.speed + 0.04 * (action - 5)
        self.place = self.place + 0.2 * self.speed
        return self.seen(), -100 * (self.place**2).sum(), False, False, {}

    def seen(self):
        return {"place": 1000 + 50 * self.place, "speed": self.speed / 100}


@pytest.mark.slow
def test_imagination_helps_on_a_gymnasium_task_whose_reward_must_be_fitted():
    def score(**given):
        given |= {"steps": 600, "max_steps": 30, "updates_per_step": 1, "tau": 0.005}
        run = rlcanon.train("naf", Puck, preset="imagination", progress=False, **given)
        return rlcanon.evaluate(run.last_policy, Puck).mean

    assert score() > -2000 > score(rollout_length=0)  # -6,500 for a puck that is left alone


@pytest.mark.slow
@pytest.mark.parametrize("compile_env", [True, False])
def test_a_run_with_imagination_resumes_exactly(compile_env):
    given = {"preset": "imagination", "max_steps": 10, "compile_env": compile_env, "num_envs": 2}
    given |= {"updates_per_step": 1, "shaped_noise": True, "workers": 0}
    whole = train("naf", None, steps=240, **given)
    assert whole.agent.imagination.known_reward is not None
    train("naf", None, steps=140, model_name="broken", **given)
    resumed = rlcanon.train(resume=True, model_name="broken", steps=240, progress=False)
    assert whole.state.imagined.ring.filled > 0
    assert same(resumed.state, whole.state)


@pytest.mark.slow
@pytest.mark.parametrize(("env", "least"), [(None, -15), ("Pendulum-v1", -200)])
def test_defaults_learn(env, least):
    assert rlcanon.train("naf", env, progress=False).score > least
