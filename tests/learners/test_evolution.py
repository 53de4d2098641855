import dataclasses
import functools

import assembled
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import toys
from helpers import same, train

import rlcanon
from rlcanon.core import keys
from rlcanon.core.features import Features
from rlcanon.core.records import Clock, Episodes, Obs

KEY = keys.from_seed(0)


learner_of = functools.partial(assembled.learner_of, env="MountainCar-v0")


def told(learner, state, returns, generation=0):
    batch = Episodes(jnp.asarray(returns, float), None, None)
    clock = Clock(jnp.int32(generation), False)
    return learner.update(state, batch, clock, keys.child(KEY, generation))[0]


def noise_by_generation(learner, returns):
    def generation(state, index):
        after = told(learner, state, returns(index) + jnp.arange(learner.population), index)
        return after, state.own.noise.scale

    return np.array(jax.lax.scan(generation, learner.init(KEY), jnp.arange(1200))[1])


def test_the_paper_preset_starts_at_zero_with_uniform_noise_of_100():
    state = learner_of("es", preset="paper").init(KEY)
    assert state.members.shape == (100, 6)
    assert rlcanon.train("es", preset="paper", generations=2, progress=False).episodes == 200
    assert not state.centre.vector.any()
    assert 98 < np.abs(state.members).max() <= 100
    assert np.std(state.members) == pytest.approx(100 / 3**0.5, rel=0.06)


@pytest.mark.parametrize(
    ("returns", "shares"),
    [
        ([-200, -190, -170], [0, 0.25, 0.75]),
        ([-100, -100, -150], [0.4, 0.4, 0.2]),
        ([-1000, -900, -700], [0, 0.25, 0.75]),  # below the shift
        ([-200, -200, -200], [0, 0, 0]),  # nobody scores, and the weights stay at zero
    ],
)
def test_the_paper_preset_averages_members_by_shifted_return(returns, shares):
    learner = learner_of("es", preset="paper", population=3)
    state = learner.init(KEY)
    expected = np.array(shares) @ state.members
    np.testing.assert_allclose(told(learner, state, returns).centre.vector, expected, atol=1e-4)


def test_the_paper_preset_draws_actions_from_the_softmax():
    learner = learner_of("es", preset="paper", population=8, episodes_per_member=1000)
    state = learner.init(KEY)._replace(members=jnp.log(jnp.array([[1.0, 2, 5, 1, 1, 1]] * 8)))
    policy, slots = learner.explorer(state, None), jnp.arange(8000)
    obs = Obs(Features((), jnp.array([[1.0, 0]] * 8000)), None, slots)
    counts = np.bincount(policy(policy.start(slots), obs, KEY)[1][:, 0])
    np.testing.assert_allclose(counts, [1000, 2000, 5000], rtol=0.08)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("constant", [100, 100, 100, 100, 100]),
        ("linear", [100, 99, 98, 1, 1]),
        ("exponential", [100, 90, 81, 100 * 0.9**99, 100 * 0.9**119]),
        ("plateau", [100, 90, 81, 100 * 0.9**99, 100 * 0.9**119]),
    ],
)
def test_schedules_while_returns_improve(schedule, expected):
    learner = learner_of("es", preset="paper", noise_schedule=schedule)
    noise = noise_by_generation(learner, lambda generation: generation)
    np.testing.assert_allclose(noise[[9, 10, 20, 990, 1199]], expected, rtol=1e-4)


def test_the_noise_rises_when_progress_stalls():
    learner = learner_of("es", preset="paper", noise_schedule="plateau")
    noise = noise_by_generation(learner, lambda generation: jnp.minimum(generation, 290))
    assert noise[349] == pytest.approx(100 * 0.9**34, rel=1e-4)
    assert noise[350] == pytest.approx(4 * noise[349])
    assert noise[360] == pytest.approx(0.9 * noise[350])
    assert noise[400:].max() == 100


def test_default_noise_is_mirrored_and_ties_widen_it_without_moving_the_centre():
    learner = learner_of("es", population=6, episodes_per_member=1)
    state = learner.init(KEY)
    steps = state.members - state.centre.vector
    np.testing.assert_allclose(steps[:3], -steps[3:], atol=1e-6)
    after = told(learner, state, np.full(6, -200))
    assert same(after.centre, state.centre)
    assert after.own.noise.scale == 1.5 * state.own.noise.scale


def test_adam_follows_the_noise_weighted_by_rank_whatever_the_size_of_returns():
    learner = learner_of("es", population=4, episodes_per_member=1, noise=0.2, learning_rate=0.5)
    state = assembled.once(learner.init, KEY)
    after = assembled.once(lambda state: told(learner, state, [1, -5, 1e6, 0]), state)
    noise = (state.members - state.centre.vector) / 0.2
    gradient = np.array([1 / 6, -1 / 2, 1 / 2, -1 / 6]) @ noise / 4
    np.testing.assert_allclose(after.own.adam.mu, 0.1 * gradient, atol=1e-6)
    step = after.centre.vector - state.centre.vector
    np.testing.assert_allclose(step, 0.5 * 0.2 * np.sign(gradient), atol=1e-4)


def test_noise_that_has_decayed_to_nothing_leaves_the_centre_where_it_is():
    learner = learner_of("es", population=4, episodes_per_member=1, least_noise=0)
    state = learner.init(KEY)
    own = state.own._replace(noise=state.own.noise._replace(scheduled=jnp.float32(0)))
    state = state._replace(own=own, members=learner.ask(state.centre.vector, own, KEY))
    assert same(told(learner, state, [1, 2, 3, 4]).centre, state.centre)


def test_cem_refits_to_the_elite_with_fading_extra_noise():
    given = {"population": 10, "episodes_per_member": 1, "elite_share": 0.3, "noise": 2.0}
    learner = learner_of("cem", **given)
    state = learner.init(KEY)
    elite = np.array(state.members[7:])
    for generation, extra in ((49, 0.5), (200, 0)):
        after = told(learner, state, np.arange(10), generation)
        np.testing.assert_allclose(after.centre.vector, elite.mean(0), atol=1e-5)
        np.testing.assert_allclose(after.own.variance, elite.var(0) + extra, atol=1e-4)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_cma_es_finds_a_peak_and_is_rebuilt_from_its_scores(covariance):
    given = {"network": "linear", "episodes_per_member": 1, "population": 12}
    learner = learner_of("cma-es", covariance=covariance, **given)
    state = learner.init(KEY)
    for _ in range(120):
        state = told(learner, state, -((state.members - 3) ** 2 * np.logspace(0, 3, 6)).sum(1))
    np.testing.assert_allclose(state.centre.vector, 3, atol=0.01)
    restored = state._replace(own=dataclasses.replace(state.own, live=None))
    returns = np.arange(12)
    assert same(told(learner, restored, returns).members, told(learner, state, returns).members)


def test_cma_es_learns_which_weights_must_move_together():
    learner = learner_of("cma-es", network="linear", episodes_per_member=1, population=12)
    state, recent = learner.init(KEY), []
    for _ in range(40):
        members = np.asarray(state.members)
        recent.append(members - np.asarray(state.centre.vector))
        returns = -(members**2).sum(1) - 1000 * (members[:, 0] - members[:, 1]) ** 2
        state = told(learner, state, returns)
    assert np.corrcoef(np.vstack(recent[-5:]).T)[0, 1] > 0.8


def test_a_large_policy_gets_a_diagonal_covariance_or_a_refusal():
    assert train("cma-es", toys.Aim, hidden=(400, 250)).policy.parameter_count > 100_000
    with pytest.raises(rlcanon.UsageError, match=r"needs 328\.\d GB.*--covariance diagonal"):
        train("cma-es", toys.Aim, hidden=(400, 250), covariance="full")
