import dataclasses

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import train

import rlcanon
from rlcanon.api import playing
from rlcanon.core import keys
from rlcanon.core.spec import Spec
from rlcanon.envs.characters import Flyer
from rlcanon.learners.interactive import InteractiveControl, Lessons
from rlcanon.maths import ilqr
from rlcanon.networks.blueprint import Blueprint
from rlcanon.policies.interactive import Interactive
from rlcanon.policies.trained import Origin, TrainedPolicy
from rlcanon.studies.interactive_control import MEASURE, measure

KEY, NETWORK = keys.from_seed(0), Blueprint.of("memory-mlp", hidden=(4,), memory_units=1)


class Puck(rlcanon.Character):
    FREEDOMS = CONTROLS = 2

    def move(self, body, action):
        speeds = 0.9 * body[2:] + 0.5 * action
        return jnp.append(body[:2] + 0.1 * speeds, speeds)


def learner(**given):
    unset = dict.fromkeys(field.name for field in dataclasses.fields(InteractiveControl))
    return InteractiveControl(**unset | {"character": Puck(), "network": NETWORK} | given)


def test_the_controls_give_the_motion_that_is_asked_for_or_the_nearest():
    policy = Interactive.new(Puck(), NETWORK, KEY)
    found = policy.controls(jnp.array([0, 0, 1.0, 0]), jnp.array([0.1, -3.0]))
    np.testing.assert_allclose(found, [0.4, -1], atol=2e-3)


def test_a_noisy_input_is_taught_what_the_optimisers_feedback_would_do():
    rule = learner(horizon=1, correct_noise=True)
    trials = ilqr.Trajectory(jnp.zeros((1, 1, 5)), jnp.array([[[0.2, 0, 0.3]]]), None)
    gains = jnp.zeros((1, 1, 3, 5)).at[0, 0, 0, 0].set(-4)  # pushes back against x
    lessons = jax.jit(rule.lessons)(rule.policy(rule.init(KEY)), trials, gains, jnp.zeros((1, 2)))
    np.testing.assert_allclose(lessons.outputs, [[0.3, 0.1, 0]], atol=1e-6)
    error = jnp.array([[0.1, 0, 0, 1.0, 0]])
    noisy: Lessons = rule.perturbed(lessons, error)
    np.testing.assert_allclose(noisy.states, error)
    np.testing.assert_allclose(noisy.outputs, [[0.3, 0.1 - 0.2, -0.1]], atol=1e-6)
    unchanged = dataclasses.replace(rule, correct_noise=False).perturbed(lessons, error)
    np.testing.assert_allclose(unchanged.outputs, lessons.outputs)


def test_trajectories_heed_the_network_as_much_as_the_coupling_says():
    @jax.jit
    def disagreement(coupling):
        rule = learner(horizon=5, iterations=6, coupling=coupling)
        policy, target = rule.policy(rule.init(KEY)), jnp.ones(2)
        trial, _ = rule.optimise(policy, jnp.bool(False), jnp.zeros(5), target, jnp.zeros((5, 3)))
        outputs = jax.vmap(rule.outcome, (None, 0, 0))(policy, trial.states, trial.actions)[1]
        return jnp.abs(outputs - rule.given(policy, trial.states, jnp.tile(target, (5, 1))))[
            :, 0
        ].max()

    assert disagreement(1000.0) < 0.05 * disagreement(0.0)


def test_an_outlier_pulls_no_harder_than_a_lesser_one():
    misses = jnp.array([[0.001, 0], [1, 0], [100, 0]])
    pulls = 3 * jax.grad(learner(outlier_error=0.1).error)(misses)[:, 0]
    np.testing.assert_allclose(pulls, [0.001, 0.1, 0.1], rtol=0.01)
    np.testing.assert_allclose(3 * jax.grad(learner().error)(misses), misses, rtol=1e-5)


@pytest.mark.slow
def test_the_lessons_of_earlier_rounds_are_kept_and_then_dropped():
    def after(rounds):
        run = train("interactive-control", Puck, steps=10 * rounds, kept_rounds=2)
        return np.split(np.asarray(run.state.learner.earlier.states), 2)

    first, second = after(1), after(2)
    assert first[0].any()
    assert not first[1].any()
    np.testing.assert_array_equal(second[1], first[0])
    np.testing.assert_array_equal(after(3)[1], second[0])


def test_targets_jump_and_pushes_come():
    def changes(task):
        def step(state, key):
            moved = task.step(state, jnp.zeros(2), key)[0]
            return state, jnp.stack([moved[-1] != state[-1], moved[3] != 0])

        return jax.lax.scan(step, task.reset(KEY), keys.child(KEY, np.arange(4000)))[1].mean(0)

    np.testing.assert_allclose(changes(Flyer()), [1 / 40, 1 / 20], atol=0.01)
    assert changes(Flyer(pushes=0))[1] == 0


def test_in_the_window_the_target_follows_the_mouse(monkeypatch):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(pygame.mouse, "get_pos", lambda: (240, 80))
    task = Flyer()
    spec, origin = (
        Spec.of(task.observation_space, task.action_space),
        Origin("", "rlcanon/Flyer-v0", [], [], None, None),
    )
    policy = TrainedPolicy(Interactive.new(task, NETWORK, KEY), spec, origin)
    for inside in (True, False):
        monkeypatch.setattr(pygame.mouse, "get_focused", lambda inside=inside: inside)
        with playing.stage(policy, None, None, None, None, "human") as simulator:
            simulator.reset(0)
            target = simulator.step(np.zeros(2, "f")).value[0][-2:]
            assert np.allclose(target, 1.125) == inside
            assert np.array_equal(simulator.env.unwrapped.state[-2:], target)


def test_a_task_without_a_model_is_refused():
    with pytest.raises(rlcanon.UsageError, match=r"subclass of rlcanon\.Character"):
        train("interactive-control", "Pendulum-v1")


def test_the_swimmer_is_mujocos_and_so_are_its_slopes():
    mujoco = pytest.importorskip("mujoco")
    task = gymnasium.make("rlcanon/Swimmer-v0").unwrapped.compiled
    point = np.random.default_rng(0).uniform(-0.5, 0.5, 15).astype("f").astype(float)

    def stepped(point):
        data = mujoco.MjData(task.model)
        data.qpos, data.qvel, data.ctrl = np.split(point, [6, 12])
        mujoco.mj_step(task.model, data, task.SUBSTEPS)
        return np.append(data.qpos, data.qvel)

    def move(point):
        return task.move(point[:12], point[12:])

    slopes = [
        (stepped(point + nudge) - stepped(point - nudge)) / 2e-5 for nudge in 1e-5 * np.eye(15)
    ]
    np.testing.assert_allclose(move(jnp.float32(point)), stepped(point), atol=1e-5)
    np.testing.assert_allclose(jax.jacfwd(move)(jnp.float32(point)).T, slopes, atol=1e-3)


@pytest.mark.slow
def test_it_learns_a_users_character_with_the_papers_network():
    given = {
        "preset": "paper",
        "steps": 2000,
        "decay_steps": 2000,
        "trajectories": 32,
        "horizon": 12,
    }
    run = rlcanon.train("interactive-control", Puck, progress=False, **given)
    with pytest.raises(rlcanon.UsageError, match="Name it again"):
        rlcanon.load(run.path)
    assert rlcanon.evaluate(rlcanon.load(run.path, env=Puck), Puck, episodes=50).mean > -30


@pytest.mark.slow
def test_the_flyer_keeps_up_with_the_optimiser():
    run = rlcanon.train("interactive-control", progress=False)
    assert measure(run)[MEASURE] < 1.5
    assert rlcanon.gif(run.policy, "it.gif", duration=1).exists()
