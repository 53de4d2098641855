"""MazeBase's networks over word indices, its loss and its curriculum."""

import runpy

import equinox as eqx
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from assembled import once
from gymnasium import spaces
from helpers import ROOT, same, train
from scipy import special

import rlcanon
from rlcanon.core import keys
from rlcanon.core.features import Features, Inputs
from rlcanon.core.records import Clock, Obs, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.curriculum import Curriculum, Standing
from rlcanon.learners.optimising import row
from rlcanon.learners.policy.mazebase import BaselineReinforce
from rlcanon.networks.blueprint import Blueprint, find
from rlcanon.replay.rounds import TwoRounds
from rlcanon.studies.mazebase import measure
from rlcanon.training.logbook import EVALUATIONS, METRICS, read_table

KEY = keys.from_seed(0)
SPACE = rlcanon.Items(rows=5, length=3, words=4, reach=9)
ITEMS = [[1, SPACE.place(-9, 2)], [3, 4], [], [SPACE.place(-9, 2), 2, 2], [4]]


def blank(name, inputs):
    return jax.eval_shape(lambda: find(name)[1](inputs, 3, KEY))


@pytest.mark.parametrize("model", ["memnn", "convnet", "linear"])
def test_looking_words_up_equals_multiplying_their_one_hot_codes(model):
    name, vocabulary = f"mazebase-{model}", SPACE.listing.vocabulary
    counts = np.eye(vocabulary, dtype="f")[SPACE.filled(ITEMS)].sum(1)
    counts[:, 0] = 0
    images = [counts[:, None]]
    if model != "memnn":
        counts[:, 5:] = 0
        images = [np.zeros((19, 19, vocabulary), "f"), np.zeros((5, 1, vocabulary), "f")]
        images[0][0, 11], images[1][:2, 0] = counts[0] + counts[3], counts[[1, 4]]
        images = [image[..., 1:5] for image in images] if model == "linear" else images
    dense = blank(name, Inputs(tuple(image.shape for image in images), 1))
    rng = np.random.default_rng(0)
    dense = jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape).astype("f"), dense)
    space = spaces.Dict(a=spaces.Box(0, 1, (1,)), b=SPACE)
    sparse = blank(name, Inputs.of(Spec.of(space, spaces.Discrete(3)).observations))
    leaves = jax.tree.leaves(dense)
    leaves = [*np.split(leaves[0], [-1]), leaves[1]] if model == "linear" else leaves
    pairs = zip(leaves, jax.tree.leaves(sparse), strict=True)
    sparse = jax.tree.structure(sparse).unflatten([x.reshape(y.shape) for x, y in pairs])

    def heads(network, features):
        return network.heads((), features)[1][:2]

    found = once(heads, sparse, Features((), np.float32([[0.5, *SPACE.filled(ITEMS).flat]])))
    expected = once(heads, dense, Features(tuple(x[None] for x in images), np.float32([[0.5]])))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("reach", [0, 2, 4, 6, 9, 15])
def test_the_convnet_fits_any_reach(reach):
    spec = Spec.of(rlcanon.Items(3, 2, 2, reach), spaces.Discrete(3))
    inputs = Inputs.of(spec.observations)
    outputs = jax.eval_shape(lambda n: n(inputs.zeros(2)), blank("mazebase-convnet", inputs))
    assert outputs.shape == (2, 3)


def test_items_are_checked_and_a_far_place_is_shown_at_the_edge():
    assert SPACE.place(-30, 10) == SPACE.place(-9, 9) != SPACE.place(-8, -9)
    assert (SPACE.place(-9, -9), SPACE.place(9, 9)) == (5, SPACE.high.max())
    spec = Spec.of(SPACE, spaces.Discrete(2))
    assert Spec.from_json(spec.to_json(), None) == spec
    with pytest.raises(rlcanon.RunFailed, match="a word outside 0 to 365"):
        spec.observations.pack(SPACE.filled([[366]]))
    with pytest.raises(rlcanon.UsageError, match="6 items of up to 1 words do not fit"):
        SPACE.filled([[1]] * 6)
    with pytest.raises(rlcanon.UsageError, match="may hold one Items"):
        Spec.of(spaces.Tuple([SPACE, SPACE]), spaces.Discrete(2))


def steps_of(rewards, terminated, truncated, actions=0):
    shape = len(rewards), 1
    obs = Obs(Features((), np.zeros((*shape, 1), "f")), None, np.zeros(shape, "i4"))
    flags = (np.isin(np.arange(len(rewards)), at)[:, None] for at in (terminated, truncated))
    action = np.broadcast_to(np.int32(actions), shape[:1]).reshape(*shape, 1)
    return Step(obs, action, np.float32(rewards)[:, None], obs, *flags)


def test_the_gradient_is_reinforces_with_whole_undiscounted_returns_and_a_stopped_baseline():
    class Seeing(BaselineReinforce):
        def follow(self, state, gradient, clock):
            return state.weights.at(gradient).tree.network.rest.bias

    spec = Spec.of(spaces.Box(0, 1, (1,)), spaces.Discrete(2))
    descent = "rmsprop", 1e-6, 1e-3, 1.0, 0.0, None
    parts = Inputs((), 1), spec.actions, Blueprint.of("mazebase-linear")
    learner, bias = Seeing(*descent, *parts, 1.0, 0.03, 0.0, None), np.float32([0.4, -0.1, 2.0])
    steps = steps_of(
        [1, 2, 4, 8, 16, 32], terminated=[1], truncated=[4], actions=[0, 1, 1, 0, 0, 0]
    )

    def gradient(batch):
        state = learner.init(KEY)
        actor = eqx.tree_at(lambda a: a.network.rest.bias, state.descent.weights.tree, bias)
        state = state._replace(descent=learner.begin(actor))
        return learner.update(state, batch, Clock(0, False), KEY)[0].descent

    def two_rounds():
        source, first, second = TwoRounds(), row(steps, slice(3)), row(steps, slice(3, 6))
        return source.draw(source.add(source.add(source.init(second), first), second), second, KEY)

    errors = np.array([3, 2, 28]) - bias[2]
    scores = np.eye(2)[[0, 1, 1]] - special.softmax(bias[:2])
    expected = [*(-errors @ scores / 3), -2 * 0.03 * errors.mean()]
    np.testing.assert_allclose(once(lambda: gradient(two_rounds())), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("wins", "games_before", "elapsed", "expected"),
    [
        (9, 0, 0, (0.6, 0, 0)),
        (8, 0, 0, (0.5, 0, 0)),
        (2, 0, 0, (0.5, 0, 0)),
        (1, 0, 0, (0.4, 0, 0)),
        (9, -1, 0, (0.5, 9, 9)),
        (0, 0, 100, (1, 0, 0)),
    ],
)
def test_difficulty_rises_above_80_and_falls_below_20_percent(
    wins, games_before, elapsed, expected
):
    # A game is lost by a defeat, or by running out of time.
    steps = steps_of([0] * 9 + [-1, 0], terminated=[*range(wins), 9], truncated=range(wins, 9))
    standing = Standing(np.float32(0.5), np.int32(games_before), np.int32(0))
    after = Curriculum(0.8, 0.2, 10, 0.1, 100.0).update(standing, steps, elapsed)
    np.testing.assert_allclose(after, expected, 1e-6)


class Gauge(rlcanon.GradedEnv):
    """One step, which always wins, and pays the difficulty."""

    observation_space = spaces.Dict(items=rlcanon.Items(1, 1, 1), heat=spaces.Box(0, 1, ()))
    action_space, max_steps = spaces.Discrete(2), 4

    def reset_at(self, key, difficulty):
        return jnp.float32(difficulty)

    def step(self, state, action, key):
        return state, state, True

    def observe(self, state):
        return {"items": jnp.ones((1, 1), jnp.int32), "heat": state}


@pytest.mark.slow
def test_only_training_follows_the_curriculum_and_a_resumed_run_carries_it_on():
    given = {"curriculum_games": 16, "curriculum_stride": 0.1, "eval_every": 16}
    whole = train("mazebase", Gauge, steps=120, **given)
    train("mazebase", Gauge, steps=64, model_name="m", **given)
    resumed = rlcanon.train(env=Gauge, resume=True, model_name="m", steps=120, progress=False)
    assert same(resumed.state, whole.state)
    assert float(resumed.state.learner.standing.difficulty) == pytest.approx(0.7)
    returns = read_table(whole.path / METRICS)["return"]
    assert returns[0] == 0 and 0.5 < returns[-1] < 0.7
    assert set(read_table(whole.path / EVALUATIONS)["eval_return"]) == {1}
    assert rlcanon.evaluate(whole.policy, Gauge).mean == 1


def test_observations_without_items_are_refused_before_the_first_step(tmp_path):
    with pytest.raises(rlcanon.UsageError, match=r"Declare an rlcanon\.Items"):
        rlcanon.train("mazebase", gymnasium.make("CartPole-v1"))
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_other_agents_read_items_with_a_memory_network():
    courier = runpy.run_path(str(ROOT / "examples/items_env.py"))["Courier"]
    policy = rlcanon.load(train("ppo", courier()).path)
    assert policy.policy.blueprint.name == "memnn"
    assert policy.act(courier().reset(seed=0)[0]) in courier.action_space


@pytest.mark.slow
def test_it_learns_its_home_task():
    assert measure(rlcanon.train("mazebase", progress=False))["return"] > -1.1  # -2.1 at random
