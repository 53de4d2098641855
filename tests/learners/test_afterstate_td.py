import dataclasses
import functools
import itertools
import json
import runpy

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from helpers import ROOT, in_new_process, same, weights

import rlcanon
from rlcanon.core import keys
from rlcanon.core.compiling import RUN_ONCE
from rlcanon.core.features import decode, encode
from rlcanon.core.observations import Observations
from rlcanon.core.records import Obs, Step
from rlcanon.envs.compiled import spec_of
from rlcanon.learners import muon
from rlcanon.learners.afterstate_td import AfterstateTD, Choice
from rlcanon.networks.blueprint import Blueprint

FILE = ROOT / "examples" / "afterstate_game.py"
DIGITS, Digits = f"{FILE}:Digits", runpy.run_path(str(FILE))["Digits"]
GAME = Digits()
FREE = [free for n in (1, 2, 3) for free in itertools.combinations(range(3), n)]


def train(env=DIGITS, **given):
    usual = {"hidden": (32,), "steps": 3000, "num_envs": 32, "round_steps": 3, "discount": 1}
    return rlcanon.train("afterstate-td", env, **usual | {"progress": False} | given)


@functools.cache
def optimum(free):
    """The value of the free places before a throw, by dynamic programming."""
    return np.mean([max(worths(free, die).values()) for die in range(1, 7)]) if free else 0.0


def worths(free, die):
    return {at: die * 10**at + optimum(tuple(p for p in free if p != at)) for at in free}


def state(free, die):
    return {"taken": np.int8([at not in free for at in range(3)]), "die": np.int32(die)}


def stacked(states):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    # Every round ends just as its games do, so all that is known of endings is in its last step.
    return train(steps=100_000, runs_dir=tmp_path_factory.mktemp("runs"))


def test_it_learns_the_exact_values_and_the_best_moves(learned):
    policy = learned.last_policy
    afterstates = [(), *FREE[:-1]]
    values = policy.policy.expand(policy.policy.output(stacked([state(f, 0) for f in afterstates])))
    np.testing.assert_allclose(values, [optimum(free) for free in afterstates], 0.02, 2)
    for free, die in itertools.product(FREE, range(1, 7)):
        options = worths(free, die)
        assert options[policy.act(state(free, die))] == max(options.values())


def test_a_search_to_the_games_end_is_exact_whatever_the_network(learned):
    blind = dataclasses.replace(learned.policy.policy, unit=jnp.float32(0), depth=3)
    cases = list(itertools.product(FREE, range(1, 7)))
    found = jax.jit(lambda states: blind.moves(states).worths)(stacked([state(*c) for c in cases]))
    exact = [[worths(*case).get(at, -np.inf) for at in range(3)] for case in cases]
    np.testing.assert_allclose(found, exact, 1e-5)


def test_targets_on_hand_worked_numbers():
    class Known(AfterstateTD):
        def next_values(self, player, steps):
            return jnp.float32([[3], [8], [0], [5], [9], [4]])

    column = functools.partial(np.reshape, shape=(6, 1))
    choices = Choice((), column(np.float32([1, 2, 3, 4, 5, 6])), (), column(np.arange(6) != 5))
    ends = column(np.arange(6) == 2), column(np.arange(6) == 3)
    learner = Known(None, None, None, 0, 0, discount=0.8, trace_decay=0.5, epsilon=0, averaging=0)
    targets = learner.targets(None, Step(None, None, None, None, *ends, choices))
    # The errors are 2, 6, -3, 1, 4 and -2. Only the first three share a trace.
    np.testing.assert_allclose(targets[:, 0], [3 + 0.4 * (6 - 0.4 * 3), 8 - 0.4 * 3, 0, 5, 9, 4])


def test_an_afterstates_target_is_the_next_moves_best_reward_and_value():
    class Counting(rlcanon.Network):
        """An afterstate is worth 11 * 13 if its units' place alone is taken, and otherwise 0."""

        def __init__(self, inputs, outputs, key):
            pass

        def __call__(self, features):
            taken = spec.observations.unpack(decode(spec.observations, features))["taken"]
            return 11.0 * (taken == np.int8([1, 0, 0])).all(1, keepdims=True)

    spec, key = spec_of(GAME), keys.from_seed(0)
    learner = AfterstateTD(spec, Blueprint.of(Counting), GAME, 0, 0, 0.9, 0, 0, 0)
    played = [state((0, 1, 2), 1), state((1, 2), 2), state((1,), 5), state((), 1)]
    packed = stacked([spec.observations.pack(each) for each in played])
    obs = Obs(packed, stacked(played)["taken"] == 0, np.arange(4))

    def play(obs):
        obs, explorer = obs.encoded(spec), learner.explorer(learner.init(key), None)
        _, moves, choices = explorer((), obs, key)
        now, choices = jax.tree.map(lambda x: x[:3, None], (obs, choices))
        later, ended = jax.tree.map(lambda x: x[1:, None], obs), np.arange(3)[:, None] == 2
        steps = Step(now, None, np.zeros((3, 1)), later, ended, ended & False, choices)
        return moves[:3, 0], learner.targets(explorer.player, steps)[:, 0]

    moves, targets = jax.jit(play, compiler_options=RUN_ONCE)(obs)
    assert moves.tolist() == [0, 2, 1]  # 1 + 0.9 * 143 beats the 100 that the hundreds pay at once
    assert targets.tolist() == [200, 50, 0]


def test_a_time_limit_does_not_stop_bootstrapping():
    class Endless(Digits):
        def afterstates(self, state):
            return jax.tree.map(jnp.zeros_like, super().afterstates(state)[0]), jnp.ones(3)

    policy = train(Endless, steps=50_000, discount=0.8, round_steps=4).last_policy.policy
    value = policy.expand(policy.output(stacked([state((0, 1, 2), 0)])))
    assert value[0] == pytest.approx(1 / (1 - 0.8), rel=0.02)


def test_muon_evens_the_singular_values_and_keeps_the_vectors():
    luck = np.random.default_rng(0)
    left, _, right = np.linalg.svd(luck.normal(size=(12, 5)), full_matrices=False)
    inner = left.T @ muon.orthogonal(left * [100, 30, 10, 3, 1] @ right) @ right.T
    assert np.allclose(inner, np.diag(np.diag(inner)), atol=1e-3)
    assert np.allclose(np.diag(inner), 0.95, atol=0.3)


def test_a_seed_decides_the_run_and_resuming_changes_nothing():
    whole, other = train(model_name="whole"), train(seed=1)
    train(model_name="halves", steps=1000)
    resumed = rlcanon.train(env=DIGITS, model_name="halves", resume=True, steps=3000)
    assert same(weights(whole.path), weights(resumed.path))
    assert not same(weights(whole.path), weights(other.path))


@pytest.mark.slow
def test_it_learns_through_gymnasium_too():
    run = train(compile_env=False, steps=2500, num_envs=4, learning_rate=0.02, eval_episodes=0)
    assert [run.policy.act(state((0, 2), die)) for die in (1, 6)] == [0, 2]


@pytest.mark.slow
def test_a_new_process_plays_the_file_once_the_game_is_named(learned, rlcanon_command):
    with pytest.raises(rlcanon.UsageError, match=r"Name it again.*Digits"):
        rlcanon.load(learned.path)
    words = ["test", "--model", learned.path, "--json"]
    assert f"--env {DIGITS}" in rlcanon_command(*words)[2]
    status, out, _ = in_new_process(*words, "--env", DIGITS)
    assert status == 0
    assert json.loads(out)["returns"] == rlcanon.evaluate(learned.policy, DIGITS).returns


@pytest.mark.parametrize(
    ("env", "given", "reason"),
    [
        ("CartPole-v1", {}, "where each move leads"),
        ("FrozenLake-v1", {"num_envs": 1}, "where each move leads"),
        ("rlcanon/2048-v0", {"wrappers": ["sticky-action:0.2"]}, "no wrapper"),
        ("Pendulum-v1", {}, "needs discrete actions"),
        ("rlcanon/2048-v0", {"network": "lstm"}, "has memory"),
        ("rlcanon/2048-v0", {"normalise_observations": True}, "as they are"),
    ],
)
def test_what_it_cannot_serve_is_refused_before_a_folder_is_made(env, given, reason, tmp_path):
    with pytest.raises(rlcanon.UsageError, match=reason):
        train(env, **given)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("member", "broken", "reason"),
    [
        ("observe", lambda self, state: state, "whole state"),
        ("legal", lambda self, state: jnp.ones(2, bool), "3 flags"),
        ("afterstates", lambda self, state: (state, jnp.zeros(3)), "from afterstates"),
        ("outcomes", lambda self, s: (GAME.outcomes(s)[0], jnp.ones(6)), "probabilities are"),
        ("chance", lambda self, afterstate, key: afterstate, "rule out"),
    ],
)
def test_a_game_that_breaks_the_contract_is_told_how(member, broken, reason):
    with pytest.raises(rlcanon.UsageError, match=reason):
        rlcanon.check_env(type("Broken", (Digits,), {member: broken})(), steps=5)


def test_any_state_is_recovered_from_what_a_network_sees():
    parts = [spaces.MultiDiscrete([3, 4], start=[-1, 2]), spaces.Box(-5, 5, (2, 2))]
    picture = spaces.Box(0, 255, (2, 3, 4), np.uint8)
    space = spaces.Dict(a=spaces.Tuple(parts), b=picture, c=rlcanon.Board((2, 3), 5), seed=0)
    observations, sample = Observations.of(space), space.sample()
    there_and_back = jax.jit(lambda packed: decode(observations, encode(observations, packed, ())))
    assert same(observations.unpack(there_and_back(observations.pack(sample))), sample)


@pytest.mark.slow
@pytest.mark.parametrize("network", [None, pytest.param("n-tuple", marks=pytest.mark.slow)])
def test_it_learns_2048(network):
    run = rlcanon.train("afterstate-td", network=network, steps=800_000, progress=False)
    assert run.score > 8000  # greedy play scores about 3,000
    board, info = gymnasium.make("rlcanon/2048-v0").reset(seed=0)
    assert info["action_mask"][rlcanon.load(run.path).act(board.tolist())]
