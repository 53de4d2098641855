import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
from gymnasium.spaces import Box
from helpers import ROOT, same, train
from safetensors.numpy import load_file

from rlcanon.core import keys
from rlcanon.core.features import Features
from rlcanon.core.records import Obs, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.optimising import Trainee, row
from rlcanon.learners.td3 import TD3, TD3State, mu, q
from rlcanon.networks.blueprint import Blueprint

KEY = keys.from_seed(0)
LEARNER = TD3(
    spec=Spec.of(Box(-1, 1, (3,)), Box(-1, 1, (2,))),
    network=Blueprint.of("mlp", hidden=(16, 16)),
    critics=2,
    policy_freq=2,
    learning_rate=1e-2,
    discount=0.9,
    tau=0.1,
    policy_noise=0.0,
    noise_clip=0.5,
    exploration_noise=0.1,
)


def seen(vector):
    return Obs(Features((), vector), None, np.zeros(vector.shape[:-1], int))


def test_ten_updates_equal_those_of_stable_baselines3():
    """tests/fixtures/record_sb3_td3.py made the recording."""
    recorded = load_file(ROOT / "tests/fixtures/sb3_td3.safetensors")

    def networks(template, when, *names):
        layers = [f"{when}.{name}.{layer}" for name in names for layer in (0, 2, 4)]
        leaves = [recorded[f"{layer}.{kind}"].T for layer in layers for kind in ("weight", "bias")]
        return Trainee.of(jax.tree.unflatten(jax.tree.structure(template.tree), leaves))

    def state_of(when):
        blank = LEARNER.init(KEY)
        return TD3State(
            networks(blank.actor, when, "actor.mu"),
            networks(blank.critics, when, "critic.qf0", "critic.qf1"),
            networks(blank.actor, when, "actor_target.mu").weights,
            networks(blank.critics, when, "critic_target.qf0", "critic_target.qf1").weights,
        )

    def vectors(state):
        parts = (state.actor.weights, state.critics.weights, *state[2:])
        return np.concatenate([part.vector for part in parts])

    state = state_of("before")
    for pair in range(5):
        obs, action, reward, after, done = (
            np.concatenate(recorded[name][2 * pair : 2 * pair + 2])[None]
            for name in ("obs", "action", "reward", "next_obs", "done")
        )
        batch = Step(seen(obs), action, reward[..., 0], seen(after), done[..., 0] > 0, None)
        state, _ = jax.jit(TD3.update)(LEARNER, state, batch, None, KEY)
    expected = vectors(state_of("after"))
    assert np.abs(expected - vectors(state_of("before"))).mean() > 0.01
    np.testing.assert_allclose(vectors(state), expected, atol=5e-5)


def test_target_noise_is_clipped_and_differs_between_identical_rows():
    state, obs = LEARNER.init(KEY), seen(jnp.zeros((2000, 3)))
    steps = Step(obs, jnp.zeros((2000, 2)), jnp.zeros(2000), obs, jnp.zeros(2000, bool), None)
    # Noise this wide is all clipped, which leaves one target for each corner.
    wide = dataclasses.replace(LEARNER, policy_noise=1e9, noise_clip=0.25)
    corners = seen(jnp.zeros((4, 3)))
    action = mu(state.actor.tree, corners) + 0.25 * jnp.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    expected = 0.9 * np.minimum(*(q(critic, corners, action) for critic in state.critics.tree))
    targets = np.unique(np.round(wide.targets(state, steps, KEY), 5))
    np.testing.assert_allclose(targets, np.sort(expected), atol=2e-5)


def test_the_critics_start_apart():
    assert not same(*LEARNER.init(KEY).critics.tree)


@pytest.mark.parametrize("compile_env", [True, False])
@pytest.mark.parametrize(("terminates", "value"), [(False, 10), (True, 1)])
def test_a_time_limit_is_not_an_end(compile_env, terminates, value):
    given = {"discount": 0.9, "tau": 0.2, "learning_rate": 0.01, "compile_env": compile_env}
    run = train("td3", probes.OneState(1, terminates), steps=2000, **given)
    obs, learned = seen(jnp.zeros((2, 1))), run.state.learner
    believed = q(learned.critics.tree[0], obs, mu(learned.actor.tree, obs))
    assert row(believed, 0) == pytest.approx(value, rel=0.05)


@pytest.mark.parametrize(
    ("given", "critic_steps"),
    [
        ({}, 100),
        ({"updates_per_step": 0.2}, 20),
        ({"updates_per_step": 3, "policy_freq": 5, "num_envs": 2, "batch_size": 1}, 300),
        ({"round_steps": 10}, 100),
    ],
)
def test_the_actor_waits_for_the_critics_and_both_for_the_warm_up(given, critic_steps):
    learned = train("td3", "Pendulum-v1", steps=120, warmup_steps=20, **given).state.learner
    assert learned.critics.adam.count == critic_steps
    assert learned.actor.adam.count == critic_steps / given.get("policy_freq", 2)


def test_the_program_does_not_grow_with_the_updates_in_it():
    def size(updates):
        run = train("td3", "Pendulum-v1", steps=2, updates_per_step=updates)
        blank = Step.zeros(run.agent.spec, (), run.agent.cadence.steps, 1)
        return len(str(jax.make_jaxpr(run.agent.learn)(run.state, blank, KEY)))

    assert size(1000) == pytest.approx(size(10), rel=0.02)
