"""Critics learn from plain steps, and actors from the noisy ones that turned out well."""

import gymnasium
import jax
import numpy as np
import pytest
import toys
from gymnasium import spaces
from helpers import replay, train
from rounds import KEY, seen

import rlcanon
from rlcanon.agents.initial_actions import initial_actions, spelled
from rlcanon.agents.mace import MaceSettings
from rlcanon.agents.recipe import Parts
from rlcanon.core.actions import Continuous
from rlcanon.core.compiling import RUN_ONCE
from rlcanon.core.features import Features, Inputs
from rlcanon.core.records import Clock, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.mace import Mace
from rlcanon.networks.blueprint import Blueprint
from rlcanon.networks.mace import Mixture, SmallMixture
from rlcanon.policies.experts import Choice
from rlcanon.replay.divided import Divided

SPEC = Spec.of(spaces.Box(0, 1, (2,)), toys.UNIT)
BIASES = np.float32([[-0.5], [0], [0.5]])
A, B = np.eye(2)


class Table(Mixture):
    """A value and an output for each of two states and three actors."""

    values: jax.Array
    outputs: jax.Array
    read: object  # a function among the leaves, as in a user's eqx.nn.MLP

    def __init__(self, inputs, outputs, key):
        self.read = Features.flat
        self.values = np.float32([[0.2, 0.6, 0.4], [1.0, 0.0, 0.5]])
        self.outputs = np.float32([[0.1, 0.2, 0.3], [-0.7, 0.0, 0.0]])

    def experts(self, features):
        state = self.read(features)
        return state @ self.values, (state @ self.outputs)[..., None]


def run(function, *arguments):
    return jax.device_get(jax.jit(function, compiler_options=RUN_ONCE)(*arguments))


def learner(**given):
    """By default, an update subtracts the gradient itself."""
    plain = {"optimiser": "momentum", "learning_rate": 1, "weight_decay": 0, "discount": 0.75}
    parts = Parts(Mace, SPEC, Blueprint.of(Table, Mixture), 1)
    return parts.new_learner(MaceSettings(**plain | given), initial_actions=BIASES, biases=BIASES)


def clock(steps=0.0):
    return Clock(0, False, np.float32(steps))


def step(state, actor, noisy, later, reward=0, action=0, terminated=False):
    choice = Choice(np.int32(actor), np.bool_(noisy))
    ends = np.bool_(terminated), np.bool_(not terminated)
    return Step(seen(state), np.float32([action]), np.float32(reward), seen(later), *ends, choice)


def batch(critics, actors):
    def stack(*each):
        return np.stack(each)

    return jax.tree.map(stack, jax.tree.map(stack, *critics), jax.tree.map(stack, *actors))


@jax.jit
def updated(mace, steps, optimism=0.0):
    """How the values and the outputs change, if the target's values are higher by `optimism`."""
    state = mace.init(KEY)
    shift = optimism * (np.arange(12) < 6)
    state = state._replace(target=state.target.at(state.target.vector + shift))
    after = mace.update(state, steps, clock(), KEY)[0]
    return (after.network.vector - state.network.vector).reshape(2, 2, 3)


IDLE = step(A, 0, False, A)  # what an empty buffer of the actors' gives


def test_the_chosen_critic_moves_to_the_scaled_reward_and_the_targets_best_value():
    plain = [step(A, 2, False, B, reward=2), step(B, 1, False, A, reward=1, terminated=True)]
    values, outputs = updated(learner(), batch(plain, [IDLE] * 2), 1.0)
    # y is 0.25 * 2 + 0.75 * (1 + 1) after a truncation, and 0.25 * 1 after a fall.
    np.testing.assert_allclose(values, [[0, 0, (2 - 0.4) / 2], [0, 0.25 / 2, 0]], atol=1e-6)
    assert not outputs.any()


def test_an_actor_copies_only_what_beat_the_targets_best_critic():
    # y = 0.25 r + 0.75 * 0.6. A reward of 1 beats the best critic, and 0 only the actor's own.
    tries = [step(A, 0, True, A, reward=1, action=0.3), step(A, 2, True, A, reward=0, action=-1)]
    steps = batch([step(A, 0, True, B, reward=9)] * 2, tries)
    values, outputs = updated(learner(), steps, 0.0)
    np.testing.assert_allclose(outputs, [[0.3 - (0.1 - 0.5), 0, 0], [0, 0, 0]], atol=1e-6)
    assert not values.any(), "a critic learned from a noisy step"
    assert not updated(learner(), steps, 1.0).any()  # 0.25 + 0.75 * 1.6 is under 1.6


def test_the_target_is_copied_every_period():
    mace, steps = learner(target_period=2), batch([step(A, 0, False, B)], [IDLE])

    def twice(first):
        second = mace.update(first, steps, clock(), KEY)[0]
        return first, second, mace.update(second, steps, clock(), KEY)[0]

    first, second, third = run(lambda: twice(mace.init(KEY)))
    assert np.array_equal(second.target.vector, first.network.vector)
    assert np.array_equal(third.target.vector, third.network.vector)
    # The error is 0.55, and then 0, when only the momentum moves it.
    assert third.network.vector[0] == pytest.approx(0.2 + 0.55 + 0.9 * 0.55)


@pytest.mark.parametrize(("fixed", "expected"), [(False, [0.2, -1]), (True, [0, -0.5])])
def test_the_policy_is_the_best_actor_plus_its_bias_within_the_bounds(fixed, expected):
    mace = learner(fixed_actions=fixed)
    action = run(lambda: mace.policy(mace.init(KEY))((), seen([A, B]), KEY)[1])
    np.testing.assert_allclose(action[:, 0], expected, atol=1e-6)


@jax.jit
def explored(mace, now):
    return mace.explorer(mace.init(KEY), now)((), seen(np.tile(A, (20_000, 1))), KEY)[1:]


def test_actors_are_drawn_by_boltzmann_and_noise_is_flagged():
    ends = {"first_temperature": 0.3, "final_temperature": 0.1, "first_epsilon": 0.5}
    ends |= {"final_epsilon": 0.1, "first_initial_chance": 0, "final_initial_chance": 0}
    mace = learner(exploration_steps=100, exploration_noise=0.05, **ends)
    action, (actor, noisy) = jax.device_get(explored(mace, clock(50)))
    odds = np.exp(np.array([0.2, 0.6, 0.4]) / 0.2)
    np.testing.assert_allclose(np.bincount(actor) / len(actor), odds / odds.sum(), atol=0.01)
    noise = action[:, 0] - np.array([-0.4, 0.2, 0.8])[actor]
    assert (noisy.mean(), noise[noisy].std()) == pytest.approx((0.3, 0.05), rel=0.04)
    assert abs(noise[~noisy]).max() < 1e-6


def test_an_initial_action_is_a_noisy_step_of_its_own_actor():
    mace = learner(first_epsilon=0, first_initial_chance=0.6)
    action, (actor, noisy) = jax.device_get(explored(mace, clock(-10)))
    assert np.array_equal(action[noisy], BIASES[actor[noisy]])
    np.testing.assert_allclose(np.bincount(actor[noisy]) / len(actor), 0.2, atol=0.01)


def test_each_buffer_gives_all_its_own_steps_that_are_still_kept():
    source = Divided(6, 200)

    def drawn(steps):
        ring = source.init(jax.tree.map(lambda x: x[0], steps))
        ring = jax.lax.scan(lambda ring, new: (source.add(ring, new), ()), ring, steps)[0]
        return source.draw(ring, None, KEY).reward

    count = np.arange(10).reshape(5, 1, 2)
    steps = Step.zeros(SPEC, Choice(0 * count, np.isin(count, (0, 1, 5, 8))), 5, 1, 2)
    critics, actors = run(drawn, steps._replace(reward=count.astype("f")))
    assert (set(critics), set(actors)) == ({4, 6, 7, 9}, {5, 8})


def test_the_small_network_averages_terrain_and_nothing_else():
    vector = np.zeros((3, 12), "f")
    vector[0, 6], vector[1, 5:10], vector[2, 11] = 5, 1, 5

    def values():
        network = SmallMixture(Inputs((), 12), 1, KEY, hidden=(), terrain=10)
        return network.experts(Features((), vector))[0], network.critics.layers[0]

    found, layer = run(values)
    expected = layer.weight[[1, 1, 3]] * [[1], [1], [5]] + layer.bias
    np.testing.assert_allclose(found, expected, atol=1e-6)


WIDE = Continuous.of(spaces.Box(np.float32([0, -5]), np.float32([1, -1])))


@pytest.mark.parametrize(
    "given",
    ["0,-3;1,-2", " 0 -3; 1, -2;", "[[0, -3], [1, -2]]", spelled(np.array([[0, -3], [1, -2]]))],
)
def test_initial_actions_are_in_the_environments_units(given):
    assert initial_actions(given, None, WIDE, 2).tolist() == [[-1, 0], [1, 0.5]]


def test_initial_actions_come_from_the_environment_or_else_all_differ():
    env = toys.Counter()
    env.initial_actions = [0.5, -0.25]
    wrapped, unit = gymnasium.wrappers.TimeLimit(env, 5), SPEC.actions
    assert initial_actions(None, wrapped, unit, 2).tolist() == [[0.5], [-0.25]]
    assert initial_actions("1,0", wrapped, unit, 2).tolist() == [[1], [0]]
    env.initial_actions = "0.5;-0.25"
    assert initial_actions(None, wrapped, unit, 2).tolist() == [[0.5], [-0.25]]
    spread = initial_actions(None, None, WIDE, 3)
    np.testing.assert_allclose(1.5 * spread, [[-1, 0], [0, 1], [1, -1]], atol=1e-6)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"initial_actions": "0,1;1,0"}, "actions of 1 numbers each"),
        ({"initial_actions": "left"}, "actions of 1 numbers each"),
        ({"initial_actions": ""}, "actions of 1 numbers each"),
        ({"initial_actions": 3}, "must be a list of actions"),
        ({"initial_actions": [0, 1, 2]}, "must lie within"),
        ({"initial_actions": "0,1,nan"}, "must lie within"),
        ({"initial_actions": [0, 1]}, "3 actors need as many initial actions, and there are 2"),
        ({"discount": 1}, "--discount under 1"),
        ({"terrain": 2}, "2 heights of terrain among 1"),
        ({"network": "mlp"}, "Choose mixture or mace"),
    ],
)
def test_mistakes_are_named(given, cause):
    with pytest.raises(rlcanon.UsageError, match=cause):
        train("mace", toys.Counter, **given)


def test_a_network_with_other_actors_than_were_asked_for_is_refused():
    with pytest.raises(rlcanon.UsageError, match=r"where those two are \(1, 1\)"):
        train("mace", toys.Spaces(SPEC.observations.space), network=Table, hidden=None, actors=1)


@pytest.mark.slow
@pytest.mark.parametrize(("bias", "biases"), [(True, [0.5, -1, 0]), (False, [0.5] * 3)])
def test_fixed_actions_are_never_adapted(bias, biases):
    given = {"initial_actions": [1, -2, 0], "fixed_actions": True, "actor_bias": bias}
    run = train("mace", "Pendulum-v1", max_steps=10, **given)
    assert set(replay(run).action.ravel()) == set(biases)
    loaded = rlcanon.load(run.path)
    assert loaded.act([1, 0, 0]) in (1, -2, 0)
    assert loaded.policy.inner.biases.ravel().tolist() == biases


@pytest.mark.slow
def test_it_swings_up_a_pendulum():
    run = rlcanon.train("mace", "Pendulum-v1", progress=False)
    assert rlcanon.evaluate(run.policy, episodes=100, seed=10_000).mean > -200
