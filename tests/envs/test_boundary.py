"""The ways to name an environment, and the habits of real ones."""

import functools
import os
import warnings

import gymnasium
import probes
import pytest
import toys
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from helpers import TOYS, replay, same, train

import rlcanon


class ResetsInTheSameStep(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            info, observation = {"final_obs": observation, "final_info": info}, self.env.reset()[0]
        return observation, reward, terminated, truncated, info


def test_every_way_to_name_it_gives_the_same_run(tmp_path):
    (tmp_path / "registers.py").write_text(
        "import gymnasium\ngymnasium.register('Aimed-v0', 'toys:Aim')"
    )
    ways = ["toys:Aim", f"{TOYS}:Aim", "registers:Aimed-v0", lambda: toys.Aim(), toys.Aim()]
    expected = train("td3", toys.Aim).state
    for way in ways:
        assert same(train("td3", way).state, expected)


@pytest.mark.parametrize(
    "make",
    [
        *(
            functools.partial(SyncVectorEnv, [toys.Counter] * 2, autoreset_mode=mode)
            for mode in AutoresetMode
        ),
        lambda: gymnasium.wrappers.Autoreset(toys.Counter()),
        lambda: ResetsInTheSameStep(toys.Counter()),
    ],
)
def test_no_transition_spans_a_reset(make):
    rows = replay(train("td3", make(), steps=260))  # more than the replay holds
    assert same(rows.next_obs.value[0], rows.obs.value[0] + 1)
    assert same(rows.truncated, rows.next_obs.value[0][:, 0] == 5)
    assert rows.truncated.sum() == 20


def test_the_copies_of_an_asynchronous_vector_are_used():
    vector = AsyncVectorEnv([toys.Counter] * 2, context="spawn")
    assert train("td3", vector).score == 5
    vector.close()


def test_a_vector_that_hides_its_copies_is_refused():
    with pytest.raises(rlcanon.UsageError, match="set num_envs"):
        train("es", gymnasium.make_vec("CartPole-v1", 2))


@pytest.mark.parametrize("env", [toys.OldReset, toys.OldStep])
def test_the_old_gym_api_gets_the_way_to_wrap_it(env):
    with pytest.raises(rlcanon.UsageError, match="GymV21CompatibilityV0"):
        train("td3", env)


def test_an_instance_is_left_as_it_was_found():
    env = gymnasium.wrappers.TimeLimit(toys.Counter(length=None), 3)
    assert train("td3", env, max_steps=8).score == 8
    assert (env.unwrapped.closed, env._max_episode_steps) == (0, 3)


def test_an_instance_from_gymnasium_is_remembered_with_its_arguments():
    run = train("td3", gymnasium.make("Pendulum-v1", g=1.0, max_episode_steps=7))
    assert run.policy.origin.env_args == ["g=1.0", "max_episode_steps=7"]
    assert rlcanon.evaluate(run.policy, episodes=1).lengths == [7]


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [("raise", ZeroDivisionError, "in step"), ("exit", rlcanon.RunFailed, "exit status 9")],
)
def test_a_workers_failure_reaches_the_parent(fault, error, words):
    parent = os.getpid()

    def make():
        return toys.Faulty(fault, at=None if os.getpid() == parent else 9)

    with warnings.catch_warnings(), pytest.raises(error, match=words):
        warnings.filterwarnings("error", ".*fork.*")
        train("td3", make, num_envs=2, workers=1)


def test_slow_copies_get_a_worker_and_quick_ones_do_not(capfd, monkeypatch):
    monkeypatch.setattr("rlcanon.envs.pool.cores", lambda: 2)
    train("td3", toys.Slow, env_args={"seconds": 0.002}, num_envs=2, steps=20, progress=True)
    assert "(2 copies in 2 processes)" in capfd.readouterr().err
    train("td3", toys.Counter, num_envs=2, steps=20, progress=True)
    assert "(2 copies)" in capfd.readouterr().err


def test_training_never_renders(monkeypatch):
    monkeypatch.setattr(toys.Counter, "render", lambda self: pytest.fail("rendered"))
    assert train("td3", toys.Counter).score == 5


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"env": "Pendulom-v1"}, "Did you mean: `Pendulum`"),
        ({"env": "Pendulum-v0"}, "deprecated"),
        ({"env": "not an id"}, "Unknown environment"),
        ({"env": "missing.py:Env"}, "no file"),
        ({"env": "missing:Env-v0"}, "No module named 'missing'"),
        ({"env": f"{TOYS}:Countr"}, "Did you mean 'Counter'"),
        ({"env": f"{TOYS}:UNIT"}, "not an environment"),
        ({"env": str(TOYS)}, "Say what to take"),
        ({"env_args": {"gravity": 1}}, "unexpected keyword argument 'gravity'"),
        ({"env_args": ["g"]}, "KEY=VALUE"),
        ({"wrappers": ["frame-stak:4"]}, "Did you mean 'frame-stack'"),
        ({"wrappers": ["frame-stack:many"]}, "cannot be applied"),
        ({"wrappers": ["time-limit:500"]}, "Use --max-steps"),
        ({"wrappers": ["gymnasium.wrappers:TimeLimit"]}, "missing a required argument"),
        ({"env": lambda size: None}, "missing a required argument: 'size'"),
        ({"env": toys.Counter(), "num_envs": 2}, "Pass an id"),
    ],
)
def test_a_mistake_gets_its_cause(given, cause):
    with pytest.raises(rlcanon.UsageError, match=cause):
        train("td3", **{"env": "Pendulum-v1"} | given)


def test_an_id_that_a_script_registered_reaches_workers_and_needs_no_render_mode(monkeypatch):
    gymnasium.register("Scripted-v0", lambda: toys.Counter())
    run = train("td3", "Scripted-v0", num_envs=2, workers=1)
    monkeypatch.setattr("rlcanon.api.playing._has_display", lambda: True)
    assert rlcanon.evaluate(run.policy, render=True).mean == 5


def test_one_instance_cannot_be_several_copies():
    shared = toys.Counter()
    with pytest.raises(rlcanon.UsageError, match="one was reused"):
        train("td3", lambda: shared, num_envs=2, workers=0)


def test_a_type_error_in_the_users_constructor_is_theirs():
    with pytest.raises(TypeError, match="missing 1 required"):
        train("td3", lambda: toys.Counter.pay(None))


@pytest.mark.parametrize("env", [toys.Counter(3), functools.partial(toys.Counter, 3)])
def test_what_was_built_in_python_is_not_mistaken_for_its_class(env, rlcanon_command):
    assert train("td3", env).model == "td3-counter"
    assert rlcanon_command("test")[2].endswith("rlcanon test --env FILE.py:NAME\n")


def test_a_compiled_mask_that_allows_nothing_stops_the_run():
    class Stuck(probes.Forbidden):
        def legal(self, state):
            return super().legal(state) & False

    with pytest.raises(rlcanon.RunFailed, match="allows no action"):
        train("es", Stuck())
