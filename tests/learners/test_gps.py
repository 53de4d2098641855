import dataclasses

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from helpers import same, train
from PIL import Image

import rlcanon
from rlcanon.core import keys
from rlcanon.core.features import Features, Inputs
from rlcanon.learners.gps import GPS, GPSState, adjusted, dual_gradient, surrogate
from rlcanon.learners.optimising import Trainee
from rlcanon.maths import ilqr
from rlcanon.maths.ilqr import Linear, Quadratic
from rlcanon.networks.visuomotor import Keypoints, Visuomotor

KEY, HOME = keys.from_seed(0), "rlcanon/CameraReacher-v0"


class Dot(gymnasium.Env):
    """A hand on a rail, and a target that only the picture shows."""

    observation_space = spaces.Dict(
        camera=spaces.Box(0, 255, (16, 16), np.uint8), hand=spaces.Box(-9, 9, (1,))
    )
    action_space, ends_at = spaces.Box(-3, 3), None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand, self.target, self.time = *self.np_random.uniform(-1, 1, 2), 0
        return self.seen(), {}

    def step(self, action):
        self.hand, self.time = self.hand + 0.2 * action[0], self.time + 1
        return self.seen(), -abs(self.hand - self.target), self.time == self.ends_at, False, {}

    def seen(self):
        glow = np.exp(-((np.arange(16) - 7.5 - 4 * self.target) ** 2) / 2)
        picture = 255 * glow * (np.arange(16)[:, None] == 8)
        return {"camera": picture.astype(np.uint8), "hand": np.array([self.hand], "f")}

    def full_state(self):
        return [self.hand, self.target]

    def residuals(self, state, action):
        return jnp.append(3 * (state[0] - state[1]), 0.3 * action)


def scalar(gain, offset, variance):
    return Linear(*(jnp.float32(x) for x in ([[[gain]]], [[offset]], [[[variance]]])))


def test_the_controller_is_drawn_to_the_policy_and_pushed_by_the_multiplier():
    # u^2 / 2 - lambda u + nu (u - 2 x - 1)^2 / (2 * 0.5), with lambda 3 and nu 2
    cost = Quadratic(jnp.zeros((1, 2)), jnp.diag(jnp.array([0.0, 1]))[None])
    tied = surrogate(cost, scalar(2, 1, 0.5), jnp.array([[3.0]]), jnp.array([2.0]))
    best = ilqr.regulator(jnp.zeros((1, 1, 2)), jnp.zeros((1, 1)), tied)
    assert (best.gain.item(), best.offset.item()) == pytest.approx((8 / 5, 7 / 5))


def test_the_dual_updates():
    step = dual_gradient(scalar(2, 1, 9), scalar(1, 0, 0.5), jnp.array([[3.0]]), jnp.array([0.1]))
    assert step.item() == pytest.approx(0.1 * (7 - 3) / 0.5)
    apart = jnp.array([[0.0, 9, *[10] * 8]])
    assert adjusted(jnp.ones((1, 10)), apart).tolist() == [[0.5, 2, *[2] * 8]]


@pytest.mark.parametrize("sees", [True, False])
def test_the_network_fits_the_controllers_means_by_their_precision_less_the_multipliers(sees):
    unset = dict.fromkeys(field.name for field in dataclasses.fields(GPS))
    rule = GPS(**unset | {"batch_size": 64, "updates": 400, "learning_rate": 0.01})
    network = Keypoints(Inputs(((6, 6, 1),), 0), 1, KEY, (4,))
    # Two conditions look alike. One wants 0.2 with precision 3, and one 0.9 - 0.1 with 1.
    controllers = jax.tree.map(lambda *x: jnp.stack(x), scalar(0, 0.2, 1 / 3), scalar(0, 0.9, 1))
    multipliers, penalties = jnp.array([[[0.0]], [[0.2]]]), jnp.full((2, 1), 2.0)
    state = GPSState(Trainee.of((network, ())), controllers, multipliers, penalties)
    seen = Features((jnp.tile(jnp.eye(6)[..., None], (2, 1, 1, 1)),), jnp.zeros((2, 0)))
    taught = rule.policy_step(state, seen, jnp.zeros((2, 1, 1, 1)), True, sees, KEY)[0].tree[0]
    assert taught(seen)[0, 0] == pytest.approx((3 * 0.2 + 0.8) / 4, abs=0.02)
    assert same(taught.vision, network.vision) != sees


def test_a_feature_point_is_placed_in_the_picture_where_its_window_is_centred():
    inputs = Inputs(((41, 61, 3),), 0)
    corners = jnp.array([[-1.0, -1], [1, 1]])
    places = Visuomotor(inputs, 1, KEY).in_picture(corners, inputs.zeros(1))
    np.testing.assert_allclose(places * np.array([61, 41]), [[11.5, 11.5], [49.5, 29.5]], 1e-6)


@pytest.mark.parametrize(
    ("env", "given", "cause"),
    [
        ("rlcanon/PixelReacher-v0", {}, "Define full_state"),
        ("rlcanon/PixelReacher-v0", {"compile_env": False}, "Define full_state"),
        (Dot, {}, "--max-steps"),
        (HOME, {"steps": 80}, "never learn to act"),
        (Dot, {"max_steps": 5, "num_envs": 3}, "must divide"),
        (
            type("Plain", (Dot,), {"residuals": lambda _, x, u: np.array(x)}),
            {"max_steps": 5},
            "jax.numpy",
        ),
    ],
)
def test_a_mistake_gets_its_cause(env, given, cause, tmp_path):
    with pytest.raises(rlcanon.UsageError, match=cause):
        train("gps", env, **given)
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_the_controllers_heed_the_network_once_pretraining_is_over():
    def controllers(pretraining, rate):
        given = {"pretraining_rounds": pretraining, "learning_rate": rate, "eval_episodes": 0}
        # With a budget in minutes, the run is one round long.
        return train("gps", HOME, max_steps=10, minutes=1e-9, **given).state.learner.controllers

    assert same(controllers(1, 0.001), controllers(1, 0.1))
    assert not same(controllers(0, 0.001), controllers(0, 0.1))


@pytest.mark.slow
def test_a_trial_that_ends_early_is_named():
    with pytest.raises(rlcanon.RunFailed, match="ended before its time limit"):
        train("gps", type("Brief", (Dot,), {"ends_at": 3}), max_steps=5)


@pytest.mark.slow
def test_it_learns_a_users_environment_and_needs_no_state_to_act():
    given = {"conditions": 16, "max_episodes": 384, "max_steps": 8, "updates": 300, "num_envs": 4}
    run = rlcanon.train("gps", Dot, progress=False, **given)
    blind = type("Blind", (Dot,), {"full_state": None, "residuals": None})
    assert rlcanon.evaluate(rlcanon.load(run.path), blind, episodes=50).mean > -1  # -5.3 at rest


@pytest.mark.slow
def test_it_reaches_unseen_targets_and_its_gif_marks_the_points():
    policy = rlcanon.train("gps", progress=False).policy
    assert rlcanon.evaluate(policy, episodes=100, seed=500).reached["the target"] >= 0.8
    picture = np.array(Image.open(rlcanon.gif(policy, "it.gif", duration=1)).convert("RGB"))
    assert (np.abs(picture - [255, 255, 0]).max(-1) < 30).sum() > 30


@pytest.mark.slow
def test_the_papers_network_trains_saves_and_plays():
    given = {"preset": "paper", "hidden": None, "max_steps": 2, "steps": 16, "batch_size": 2}
    run = train("gps", HOME, env_args={"side": 240}, **given)
    seen = run.policy.spec.observations.space.sample()
    assert np.array_equal(rlcanon.load(run.path).act(seen), run.policy.act(seen))
    assert run.policy.parameter_count == 92_423 - 35 * 40 - 5 * 41  # 4 joints and 2 motors
