"""Action-conditional prediction: its terms on hand-worked numbers, and then the whole agent."""

import dataclasses
import math

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import same, task, train
from PIL import Image

import rlcanon
from rlcanon.core import keys
from rlcanon.core.contracts import Policy
from rlcanon.core.features import Features
from rlcanon.core.records import Obs, Step
from rlcanon.core.spec import Spec
from rlcanon.networks.action_conditional import Predictor
from rlcanon.networks.blueprint import Blueprint
from rlcanon.nn.action_transform import ActionTransform
from rlcanon.policies.exploring import EpsilonGreedy
from rlcanon.policies.forecasting import Design, Recent
from rlcanon.policies.foreseeing import Foreseeing
from rlcanon.policies.informed import Informed, log_visits
from rlcanon.policies.trained import Origin
from rlcanon.replay.clips import Clips, WithClips
from rlcanon.shapers.foresight import Foresight, Phase, prediction_loss

AGENT, KEY = "action-conditional", keys.from_seed(0)
SPEC = Spec.of(gymnasium.spaces.Box(0, 255, (1, 1, 1), np.uint8), gymnasium.spaces.Discrete(3))


class Drifting(Predictor):
    """Of one pixel: a weighted sum of its frames, plus 0, 0.1 or 0.2 for the action."""

    def __init__(self, inputs, outputs, key):
        self.encoder, self.transform, self.decoder = jnp.float32([0.25, 0.5]), None, None

    def encode(self, memory, features):
        return memory, features.images[0] @ self.encoder

    def predict(self, code, action):
        return (code + (action @ jnp.float32([0, 0.1, 0.2]))[:, None, None])[..., None]


class Summing(Drifting):
    """Its code is a quarter of all that it has seen."""

    stacks = False

    def start(self, batch):
        return jnp.zeros((batch, 1, 1))

    def encode(self, memory, features):
        memory = memory + features.images[0][..., 0]
        return memory, memory / 4


class Copying(Drifting):
    def encode(self, memory, features):
        return memory, features.images[0][..., -1]


class Activated(Drifting):
    """It has a function among its leaves, as with a user's eqx.nn.MLP."""

    def __init__(self, inputs, outputs, key):
        self.encoder, self.transform, self.decoder = jnp.float32([0.25, 0.5]), jax.nn.relu, None


class Always(Policy):
    action: int

    def __call__(self, memory, obs, key):
        return memory, jnp.full((len(obs.time), 1), self.action), ()


def design(network=Drifting, uses_actions=True):
    return Design(Blueprint("toy", network, ()), (1, 1, 1), SPEC.actions, 2, uses_actions)


def film(*levels):
    return np.float32(levels).reshape(-1, 1, 1, 1, 1)


def taken(*actions):
    return np.int32(actions).reshape(-1, 1, 1)


def shown(level, time, mask=None):
    return Obs(Features((film(level / 255)[0],), np.zeros((1, 0))), mask, np.int32([time]))


def test_the_action_multiplies_the_factors_of_the_code():
    layer = jax.eval_shape(lambda: ActionTransform(1, 2, 2, KEY))
    weights = [[[2, 3]], [0, 0], [[1, 10], [-1, 0]], [0, 0], [[1], [1]], [0.5]]
    layer = jax.tree.unflatten(jax.tree.structure(layer), map(np.float32, weights))
    found = layer(np.float32([[2], [2]]), np.eye(2, dtype="f"))
    np.testing.assert_allclose(found, [[4 * 1 + 6 * 10 + 0.5], [4 * -1 + 6 * 0 + 0.5]])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, [0.1 + 0.4 + 0.1, 0.2 + 0.3 + 0, 0.15 + 0.25 + 0.2]),
        ({"uses_actions": False}, [0.1 + 0.4, 0.2 + 0.25, 0.125 + 0.225]),
        ({"network": Summing}, [1.2 / 4 + 0.1, 1.6 / 4, 2 / 4 + 0.2]),
        ({"network": Activated}, [0.6, 0.5, 0.6]),
    ],
    ids=["feed-forward", "no actions", "recurrent", "with a function"],
)
def test_each_prediction_is_fed_back(given, expected):
    found = design(**given).build(KEY).rollout(film(0.4, 0.8), taken(1, 0, 2))
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-6)


def test_overshoots_are_fed_back_but_not_shown():
    found = design().build(KEY).film(film(4, 1), taken(0, 0, 0))
    np.testing.assert_allclose(found.ravel(), [1, 0.25 + 0.75, 0.375 + 0.5])  # the first was 1.5


def test_the_network_works_on_centred_frames():
    forecaster = dataclasses.replace(design().build(KEY), mean=film(0.4)[0, 0], gain=2.0)
    found = forecaster.rollout(film(0.4, 0.8), taken(1))
    assert found.item() == pytest.approx((0.5 * 0.8 + 0.1) / 2 + 0.4)


def test_the_loss_is_half_the_mean_error_within_the_episode():
    predicted = np.float32([[1, 2], [3, 0], [9, 9]]).reshape(3, 1, 1, 2, 1)
    real = np.array([[True], [True], [False]])
    assert prediction_loss(predicted, 0 * predicted, real) == (1 + 4 + 9) / (2 * 2)


def test_the_curriculum_takes_its_phases_in_turn_and_then_stops():
    phases = Phase(1, 1, 1, 0.0, 1.0), Phase(2, 1, 2, 0.01, 0.0)
    steering = {"memory": 2, "threshold": 0, "bandwidth": 1}
    shaper = Foresight(spec=SPEC, design=design(), phases=phases, **steering)
    seen, later = (
        Obs((film(*x).astype("u1"),), None, np.zeros((2, 1))) for x in [(102, 204), (0, 0)]
    )
    clips = Clips(seen, taken(1, 0), later, np.ones((2, 1), bool))
    batch, practise = Step(*[None] * 6, WithClips(None, clips)), jax.jit(shaper.practise)
    states = [shaper.init(KEY)]
    for _ in range(4):
        states.append(practise(states[-1], batch))

    # The predictions are 0.6 and 0.5. The second's gradient also passes through the first.
    one_step = 0.6 * np.array([0.4, 0.8])
    two_steps = (one_step + 0.5 * (np.array([0.8, 0.6]) + 0.5 * np.array([0.4, 0.8]))) / 2
    assert states[1].loss == pytest.approx(0.6**2 / 2)
    np.testing.assert_allclose(states[1].adam.mu.encoder, 0.1 * one_step, 1e-5)
    np.testing.assert_allclose(states[2].adam.mu.encoder, 0.09 * one_step + 0.1 * two_steps, 1e-5)
    moves = -np.diff([state.network.encoder[1] for state in states])
    np.testing.assert_allclose(moves, [0, 0.01, 0.005, 0], 0.01)
    assert [bool(shaper.is_ready(state)) for state in states] == [False] * 3 + [True] * 2


def test_the_kernel_counts_pixels_beyond_the_threshold():
    predicted = np.float32([[[0, 0, 0], [100, 100, 100]]])
    remembered = np.float32([[[0, 2, 100], [0, 1, 1.5], [100, 100, 100]]])
    found = log_visits(predicted, remembered, np.array([[True, True, False]]), 2, 4)
    visits = [math.exp(-2 / 4) + math.exp(-0.25 / 4), math.exp(-2 / 4) + math.exp(-3 / 4)]
    np.testing.assert_allclose(np.exp(found[0]), visits, 1e-6)


def test_exploration_takes_the_legal_action_whose_frame_is_least_familiar():
    call = jax.jit(Informed.__call__)

    def last_action(*levels, epsilon=1.0, ready=True, mask=(True, True, True), greedy=0):
        inner = EpsilonGreedy(Always(greedy), epsilon, 1, SPEC.actions, telling=True)
        policy = Informed(inner, design(Copying).build(KEY), ready, 3, 50.0, 1.0)
        memory = policy.start(np.arange(1))
        for time, level in enumerate(levels):
            memory, action, _ = call(policy, memory, shown(level, time, np.array([mask])), KEY)
        return action.item()

    # From 100, the three actions lead to about 100, 125 and 151.
    assert last_action(125, 100) == 2
    assert last_action(151, 100) == 1
    assert last_action(125, 151, 0, 100) == 1, "the memory is three frames long"
    assert last_action(125, 125, 100, mask=(True, True, False)) == 0
    assert last_action(125, 100, epsilon=0.0, greedy=1) == 1
    assert last_action(125, 100, ready=False) == last_action(151, 100, ready=False)


def test_exploration_tries_alike_the_legal_actions_that_it_cannot_tell_apart():
    inner = EpsilonGreedy(Always(0), 1.0, 1, SPEC.actions, telling=True)
    policy = Informed(inner, design(Copying, uses_actions=False).build(KEY), True, 3, 50.0, 1.0)
    obs = jax.tree.map(lambda x: x.repeat(400, 0), shown(100, 0, np.array([[True, False, True]])))
    actions = jax.jit(Informed.__call__)(policy, policy.start(np.arange(400)), obs, KEY)[1]
    np.testing.assert_allclose(np.bincount(actions[:, 0], minlength=3), [200, 0, 200], 0.2)


def test_an_episodes_first_frame_replaces_all_earlier_ones():
    recent = Recent.blank(1, 3, (1, 1, 1))
    for time, level in [(0, 1), (1, 2), (0, 3), (1, 4)]:
        recent = recent.including(shown(level, time))
    assert recent.frames.ravel().tolist() == [3, 3, 4]


def test_a_gifs_predictions_are_made_from_earlier_frames_and_the_actions_since():
    call, memory, found = jax.jit(Foreseeing.__call__), None, {}
    for time in range(8):
        policy = Foreseeing(Always(int(time in (2, 6))), design(Copying).build(KEY))
        memory = call(policy, memory or policy.start(np.arange(1)), shown(time, time), KEY)[0]
        found[time] = memory[1].of(policy)
    predictions = jax.jit(type(found[7]).predictions)
    np.testing.assert_allclose(
        255 * predictions(found[7]).ravel(), [6 + 25.5, 4 + 25.5, 2 + 51], 1e-5
    )
    np.testing.assert_allclose(255 * predictions(found[2]).ravel(), [1, 0, 0], 1e-5)


class Dimmer(gymnasium.Env):
    """What `Copying` predicts, for four steps."""

    observation_space, action_space = SPEC.observations.space, SPEC.actions.space

    def reset(self, *, seed=None, options=None):
        self.time, self.level = 0, 0
        return np.zeros((1, 1, 1), np.uint8), {}

    def step(self, action):
        self.time, self.level = self.time + 1, self.level + 25.5 * action
        return np.full((1, 1, 1), self.level, np.uint8), 0, self.time == 4, False, {}


@pytest.fixture
def copying():
    origin = Origin(AGENT, "Dimmer", [], [], None, None)
    return rlcanon.TrainedPolicy(Foreseeing(Always(0), design(Copying).build(KEY)), SPEC, origin)


def test_predictions_are_observations(copying):
    frames = rlcanon.predict(copying, [[[[level]]] for level in (7, 8, 100)], [2, 0, 2, 2, 2])
    assert (frames.dtype, frames.shape) == (np.uint8, (5, 1, 1, 1))
    assert frames.ravel().tolist() == [151, 151, 202, 253, 255]
    for observations, actions, cause in [
        (np.zeros((2, 2)), [0], "Give a list"),
        ([], [0], "at least one"),
        ([[[[0]]]], [3], "not in Discrete"),
        ([[[[0]]]], [0.5], "not in Discrete"),
    ]:
        with pytest.raises(rlcanon.UsageError, match=cause):
            rlcanon.predict(copying, observations, actions)


def test_errors_compare_each_prediction_with_its_own_frame(copying):
    errors = rlcanon.prediction_errors(copying, Dimmer, episodes=10, after=2, steps=3)
    assert np.isnan(errors.model).all(0).tolist() == [False, False, True]
    assert np.nanmax(errors.model) < 1e-4
    assert set(np.round(100 * errors.last_frame[:, 0])) == {0, 1, 4}
    assert (errors.mean_frame[:, 1] >= errors.last_frame[:, 1]).all()


class Lamp(gymnasium.Env):
    """A colour picture, channels first, whose lit column the actions move."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = gymnasium.spaces.Box(0, 255, (3, 19, 21), np.uint8)
    action_space = gymnasium.spaces.Discrete(3, start=-1)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    @staticmethod
    def picture(place):
        lit = np.zeros((3, 19, 21), np.uint8)
        lit[place % 3, :, 3 * place : 3 * place + 3] = 200
        return lit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.place = 0, self.np_random.integers(7)
        return self.picture(self.place), {}

    def step(self, action):
        self.time, self.place = self.time + 1, np.clip(self.place + action, 0, 6)
        return self.picture(self.place), float(self.place == 3), False, self.time == 12, {}

    def render(self):
        return np.moveaxis(self.picture(self.place), 0, -1)


@pytest.mark.slow
def test_a_users_environment_is_learned_predicted_and_filmed():
    given = {"steps": 3000, "warmup_steps": 400, "predictor_updates": (300, 100, 100)}
    given |= {"hidden": 64, "q_network": "mlp", "q_hidden": 32, "frames": 1, "eval_every": 500}
    policy = rlcanon.load(rlcanon.train(AGENT, Lamp, progress=False, **given).path)
    assert policy.origin.steps >= 2400, "a policy with an unfinished predictor was kept"
    assert rlcanon.evaluate(policy, Lamp, episodes=30).mean > 9
    frames = rlcanon.predict(policy, [Lamp.picture(2)], [1, 1, 0, -1])
    assert np.abs(frames - np.float32([*map(Lamp.picture, (3, 4, 4, 3))])).mean() < 5
    assert Image.open(rlcanon.gif(policy, "lamp.gif", Lamp, duration=1)).size == (21 + 320, 320)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"env": "CartPole-v1"}, "must be one image"),
        ({"prediction_steps": (1, 3)}, "one value for every phase"),
        ({"network": "cnn"}, "Choose predictor or"),
        ({"q_network": "cnn-lstm"}, "has memory"),
        ({"q_network": "dqn-2013"}, "Leave out --q-hidden"),
        ({"trajectory_memory": 10_000, "num_envs": 100_000}, "Lower --trajectory-memory"),
        ({"from_": "pretrained/crossing"}, "needs a predictor"),
    ],
)
def test_mistakes_are_refused(given, cause):
    with pytest.raises(rlcanon.UsageError, match=cause):
        train(AGENT, **{"env": task(AGENT)} | given)


def test_only_this_agent_predicts():
    with pytest.raises(rlcanon.UsageError, match="this one is of dqn"):
        rlcanon.predict("pretrained/crossing", [np.zeros((44, 44))], [0])


@pytest.mark.slow
def test_a_borrowed_predictor_stays_fixed_and_steers_from_the_start():
    source = train(AGENT, task(AGENT), network="predictor-lstm")
    informed, uniform = (
        train(AGENT, task(AGENT), from_=source, informed=on, model_name=str(on), hidden=None)
        for on in (True, False)
    )
    assert not same(informed.state.source, uniform.state.source)
    resumed = rlcanon.train(resume=True, model_name="True", steps=200, progress=False)
    assert same(resumed.policy.policy.forecaster, source.policy.policy.forecaster)
    with pytest.raises(rlcanon.UsageError, match="has --context-frames 2"):
        train(AGENT, task(AGENT), from_=source, context_frames=3)
    with pytest.raises(rlcanon.UsageError, match="and this task has"):
        train(AGENT, Lamp, from_=source)


@pytest.mark.slow
def test_the_defaults_learn_to_cross_and_to_predict():
    policy = rlcanon.train(AGENT, progress=False).policy
    assert rlcanon.evaluate(policy, episodes=300, seed=10_000).mean > 2.5
    errors = rlcanon.prediction_errors(policy, seed=10_000)
    # Without the actions, the walker's place alone costs over 4 in the first step.
    assert errors.model[:, 0].mean() < 1
    assert errors.model[:, -1].mean() < 0.1 * errors.last_frame[:, -1].mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("network", "weights"),
    [("action-conditional", 57_245_507), ("action-conditional-lstm", 90_771_267)],
)
def test_the_papers_networks_train_on_whole_atari_screens(network, weights):
    pytest.importorskip("ale_py")
    wrappers = ["gymnasium:Wrapper"]  # with any of the user's own, the screen is left whole
    given = {"network": network, "hidden": None, "wrappers": wrappers, "steps": 8, "max_steps": 4}
    given |= {"warmup_steps": 4, "predictor_updates": 2, "predictor_batch_size": 1}
    given |= {"context_frames": 4, "predictor_rate": 1e-5, "num_envs": 1, "eval_episodes": 0}
    run = train(AGENT, "ALE/Seaquest-v5", updates_per_step=1, **given)
    assert run.state.shapers[0].updates == 2 and run.state.shapers[0].loss > 0
    policy = rlcanon.load(run.path)
    assert sum(x.size for x in jax.tree.leaves(policy.policy.forecaster.network)) == weights
    assert rlcanon.evaluate(policy, wrappers=wrappers, episodes=1).lengths == [4]
    screen = np.zeros((210, 160, 3), np.uint8)
    assert rlcanon.predict(policy, [screen], [0]).shape == (1, *screen.shape)
