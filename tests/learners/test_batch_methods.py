"""The natural gradient, the trust region, the vine's estimator, RWR and REPS."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import toys
from assembled import learner_of, once
from gymnasium.spaces import Box, MultiDiscrete
from helpers import train
from rounds import KEY, column, seen
from scipy import optimize, special

import rlcanon
from rlcanon.core.actions import actions_of
from rlcanon.core.features import Inputs
from rlcanon.learners.policy.reps import Dual
from rlcanon.learners.policy.samples import Sample
from rlcanon.maths.trust_region import fisher_product
from rlcanon.maths.weights import Weights
from rlcanon.networks.blueprint import Blueprint
from rlcanon.policies.sampling import Actor
from rlcanon.training.logbook import METRICS, read_table

BOX, DICE = Box(-1, 1, (2,)), MultiDiscrete([2, 3])
DRAWN = np.random.default_rng(0).normal(size=200).astype("f")
PAID = -((DRAWN - 0.5) ** 2)


def new_actor(network, space):
    blueprint = Blueprint.of(network, hidden=(3,), activation="tanh")
    return Weights.of(Actor.new(blueprint, Inputs(vector=2), actions_of(space), 0.7, KEY))


@pytest.mark.parametrize(("network", "space"), [("mlp", BOX), ("lstm", DICE)], ids=["box", "lstm"])
def test_the_fisher_product_is_that_of_the_kls_dense_hessian(network, space):
    luck = np.random.default_rng(0)
    mask = (luck.random((4, 3, 5)) < 0.7) | [1, 0, 1, 0, 0] if space is DICE else None
    time = np.tile(np.array([[2], [0], [1], [2]], "i"), 3)
    obs = seen(luck.normal(size=(4, 3, 2)), time, mask if mask is None else mask > 0)

    @jax.jit
    def both():
        actor = new_actor(network, space)
        sample, at = Sample(obs, None, None, actor.tree.network.start(3)), actor.vector

        def pi(vector):
            return sample.distribution(actor.at(vector).tree)

        ours = jax.vmap(fisher_product(pi, at, 0.5))(jnp.eye(len(at)))
        return ours, jax.hessian(lambda vector: pi(at).kl(pi(vector)).mean())(at)

    ours, hessian = both()
    assert np.abs(hessian).max() > 0.1
    np.testing.assert_allclose(ours, hessian + 0.5 * np.eye(len(ours)), atol=1e-5)


def standard(x):
    return (x - x.mean()) / x.std()


def after_a_bandit(agent, **given):
    """The mean and log deviation of a policy that was N(0, 1), drew DRAWN and was PAID."""
    learner = learner_of(agent, network="linear", discount=0, **given)
    steps = column(PAID, action=DRAWN[:, None, None], obs=seen(np.ones((200, 1, 1))))
    return once(lambda: learner.update(learner.init(KEY), steps, None, KEY)[0].actor.vector)


def natural_step(kl):
    """In the mean and the log deviation of N(0, 1), the Fisher matrix is diag(1, 2)."""
    gradient = np.array([DRAWN, DRAWN**2 - 1]) @ standard(PAID) / 200
    direction = gradient / [1, 2]
    return np.sqrt(2 * kl / (direction @ gradient)) * direction


def likeliest(weights):
    mean = np.average(DRAWN, weights=weights)
    return mean, np.log(np.average((DRAWN - mean) ** 2, weights=weights)) / 2


def test_reinforce_weights_each_score_by_the_return_that_follows_less_the_baseline():
    given = {"baseline": "linear", "gae_lambda": 1, "discount": 0.5, "exploration_noise": 1}
    learner, x = learner_of("reinforce", network="linear", **given), np.float32([1, -1, 2, 0.5])
    actions, obs = DRAWN[:4], seen(x[:, None, None])
    steps = column([1, 2, 4, 8], terminated=[3], action=actions[:, None, None], obs=obs)

    def momentum():
        state = learner.init(KEY)
        baseline = learner.baseline.fit(state.baseline, seen(x[:, None]), 3 * x, KEY)
        return learner.update(state._replace(baseline=baseline), steps, None, KEY)[0].own.mu

    gradient = np.array([x * actions, actions**2 - 1]) @ standard([4, 6, 8, 8] - 3 * x) / 4
    np.testing.assert_allclose(once(momentum), -0.1 * gradient, rtol=1e-3)


def test_tnpg_takes_the_natural_step_whose_quadratic_kl_is_the_bound():
    found = after_a_bandit("tnpg", baseline="none", damping=0, max_kl=0.5)
    np.testing.assert_allclose(found, natural_step(0.5), rtol=1e-3)


def test_trpo_shrinks_that_step_until_the_true_kl_is_within_the_bound():
    steps = 0.8 ** np.arange(15)[:, None] * natural_step(0.5)
    means, logs = steps.T
    allowed = logs + (1 + means**2) / (2 * np.exp(2 * logs)) - 0.5 <= 0.5
    assert not allowed[0]
    found = after_a_bandit("trpo", baseline="none", damping=0, max_kl=0.5)
    np.testing.assert_allclose(found, steps[allowed][0], rtol=1e-3)


def kls(agent, bound, **given):
    """Of each of 20 steps, measured afresh after the step was taken."""
    given |= {"batch_size": 50, "steps": 1000, "hidden": (16,), "eval_episodes": 0, "damping": 1e-4}
    run = train(agent, "Pendulum-v1", max_kl=bound, **given)
    return read_table(run.path / METRICS)["kl"]


def test_each_accepted_step_keeps_the_kl_bound_which_a_full_step_breaks():
    for bound in (0.01, 0.5):
        measured = kls("trpo", bound)
        assert len(measured) == 20
        assert bound / 4 < np.median(measured) <= measured.max() <= bound * 1.0001
    assert kls("tnpg", 0.5).max() > 0.55


def test_a_small_natural_step_has_the_kl_that_was_asked_for():
    assert np.median(kls("tnpg", 1e-4)) == pytest.approx(1e-4, rel=0.1)


def test_the_vines_estimate_is_self_normalised_at_each_state():
    learner = learner_of("trpo", sampling="vine", vine_actions=2)
    q = np.array([[1, 10, 3, 30]], "f")  # two states' first branches, then their second
    log_ratios = np.log([[3, 5, 1, 5]], dtype="f")
    expected = ((3 * 1 + 1 * 3) / 4 + 20) / 2
    assert learner.surrogate(log_ratios, Sample(None, None, q, ())) == pytest.approx(expected)


def test_the_vine_learns_with_no_baseline():
    given = {"sampling": "vine", "baseline": "none", "gae_lambda": 1, "eval_episodes": 0}
    run = rlcanon.train("trpo", "CartPole-v1", steps=100_000, progress=False, **given)
    assert rlcanon.evaluate(run.policy, episodes=3).mean > 150


def test_rwr_fits_the_actions_weighted_by_their_reward_above_the_least():
    found = after_a_bandit("rwr", baseline="none", fit_iterations=50)
    np.testing.assert_allclose(found, likeliest(PAID - PAID.min()), atol=2e-3)


def test_reps_fits_the_actions_weighted_by_the_exponential_whose_kl_is_the_bound():
    def weights(eta):
        return special.softmax(PAID / eta)

    eta = optimize.brentq(lambda eta: special.rel_entr(weights(eta), 1 / 200).sum() - 0.2, 0.01, 99)
    found = after_a_bandit("reps", max_kl=0.2, value_features=2, fit_iterations=50)
    np.testing.assert_allclose(found, likeliest(weights(eta)), atol=5e-3)


@pytest.mark.parametrize("resting", [0, 60])
def test_the_dual_of_reps_gives_the_solution_of_its_primal(resting):
    """The most reward within the KL bound that keeps the features' flow, by a general solver."""
    luck, count, epsilon = np.random.default_rng(1), 30, 0.2
    rewards, changes = luck.normal(size=count), luck.normal(size=(count, 3)) * [1, 10, 0.1]
    real = np.append(np.ones(count), resting) / (count + resting)
    kept = real > 0

    def kl(q):
        return special.rel_entr(q[kept], real[kept]).sum()

    constraints = [
        {"type": "eq", "fun": lambda q: np.append((q - real)[:-1] @ changes, q.sum() - 1)},
        {"type": "ineq", "fun": lambda q: epsilon - kl(q)},
    ]
    bounds = [(1e-9, 1) if some else (0, 0) for some in kept]
    primal = optimize.minimize(
        lambda q: -q[:-1] @ rewards,
        real,
        bounds=bounds,
        constraints=constraints,
        tol=1e-8,
        options={"maxiter": 2000},
    )
    assert primal.success, primal.message
    assert kl(primal.x) == pytest.approx(epsilon, rel=1e-3)

    dual = Dual(*(np.asarray(x, "f") for x in (rewards, changes, resting, epsilon)))
    weights, best = jax.jit(Dual.weights, static_argnums=1)(dual, 50), primal.x[:-1]
    np.testing.assert_allclose(weights / weights.sum(), best / best.sum(), atol=1e-3)
    value = jax.jit(jax.value_and_grad(lambda x: dual(jnp.exp(x[0]), x[1:])))
    lowest = optimize.minimize(lambda x: jax.tree.map(np.float64, value(x)), np.zeros(4), jac=True)
    assert lowest.fun == pytest.approx(-primal.fun, abs=1e-3)


@pytest.mark.parametrize(
    ("agent", "given"), [("trpo", {"baseline": "linear"}), ("reps", {"value_features": 0})]
)
def test_polynomials_of_a_picture_are_refused(agent, given):
    with pytest.raises(rlcanon.UsageError, match="up to 2,000 numbers"):
        train(agent, toys.Film(), **given)
