import gymnasium
import numpy as np
import pytest
from helpers import train
from PIL import Image

import rlcanon
from rlcanon.agents import config
from rlcanon.envs.choice import EnvChoice
from rlcanon.training.logbook import read_table

gymnasium.register_envs(pytest.importorskip("ale_py"))


def made(name, wrapper="atari", **arguments):
    choice = EnvChoice(name, arguments, (wrapper,))
    return choice.dress(choice.create())


@pytest.mark.parametrize(
    ("name", "arguments", "frames"),
    [("ALE/Pong-v5", {}, 4), ("PongNoFrameskip-v4", {}, 4), ("ALE/Pong-v5", {"frameskip": 3}, 3)],
)
def test_frames_are_skipped_once(name, arguments, frames):
    env = made(name, **arguments)
    assert env.reset(seed=0)[0] in env.observation_space
    before = env.unwrapped.ale.getEpisodeFrameNumber()
    env.step(0)
    assert env.unwrapped.ale.getEpisodeFrameNumber() - before == frames


def test_a_whole_game_matches_one_played_frame_by_frame():
    ours, theirs = made("BreakoutNoFrameskip-v4"), gymnasium.make("BreakoutNoFrameskip-v4")
    ours.reset(seed=0), theirs.reset(seed=0)
    theirs.unwrapped.ale.restoreState(ours.unwrapped.ale.cloneState())
    score, lost, over, luck = 0, 0, False, np.random.default_rng(0)
    while not over:
        picture, reward, over, _, info = ours.step(action := luck.integers(4))
        screens, rewards, ends, *_ = zip(*(theirs.step(action) for _ in range(4)), strict=True)
        greys = [np.asarray(Image.fromarray(screen).convert("L")) for screen in screens[2:]]
        pooled = Image.fromarray(np.maximum(*greys)).resize((84, 84), Image.Resampling.BILINEAR)
        assert np.abs(picture.astype(int) - pooled).max() <= 1
        assert (reward, over) == (sum(rewards), ends[-1])
        score, lost = score + reward, lost + info["life_lost"]
    assert score > 0 and lost == 5


@pytest.mark.parametrize(
    ("given", "wrappers"),
    [
        ({}, ["atari:2015"]),
        ({"agent": "dqn-2013"}, ["atari:2013"]),
        ({"wrappers": ["flicker"]}, ["atari:2015", "flicker"]),
        ({"wrappers": ["atari:2013"]}, ["atari:2013"]),
        ({"wrappers": ["grayscale"]}, ["grayscale"]),
        ({"env": "Breakout-v4"}, ["atari:2015"]),
        ({"env": "ALE/Pong-v5", "env_args": ["obs_type=ram"]}, []),
    ],
)
def test_preprocessing_is_added_unless_the_user_has_taken_charge(given, wrappers):
    resolved = config.resolve({"agent": "dqn", "env": "ALE/Breakout-v5"} | given, {})
    assert list(resolved.env.wrappers) == wrappers
    assert config.resolve({}, resolved.to_dict()) == resolved
    assert wrappers or resolved.network is None


def test_a_player_who_never_fires_does_not_stall_the_game():
    env = made("ALE/Breakout-v5")
    env.reset(seed=0)
    assert any(env.step(0)[2] for _ in range(1000))


def test_describe_counts_the_network_that_would_be_trained():
    assert rlcanon.describe("dqn-2015", "ALE/Breakout-v5").parameters == 1_686_180


def test_a_run_that_had_no_preprocessing_resumes_with_none():
    saved = {"format_version": 1, "agent": "es", "env": "ALE/Pong-v5", "wrappers": []}
    assert config.resolve({}, saved, resuming=True).env.wrappers == ()


def test_a_policy_acts_on_raw_screens_and_plays_whole_games():
    run = train("dqn", "ALE/Pong-v5", hidden=None, num_envs=2, workers=0, eval_episodes=0)
    raw, prepared = gymnasium.make("ALE/Pong-v5"), made("ALE/Pong-v5", "atari:2013")
    policy, twin = rlcanon.load(run.path), rlcanon.load(run.path)
    picture = prepared.reset(seed=0)[0]
    for _ in range(60):
        action = twin.act(picture)
        assert policy.act(prepared.unwrapped.ale.getScreenRGB()) == action
        picture = prepared.step(action)[0]
    for env, wrappers in ((None, ["flicker:0.5"]), (raw, None)):
        played = rlcanon.evaluate(policy, env, episodes=1, wrappers=wrappers)
        assert -21 <= played.mean <= -15 and played.lengths[0] > 700


def test_a_game_that_is_already_built_is_preprocessed_and_resumes_by_its_id():
    run = train("dqn", gymnasium.make("ALE/Breakout-v5"), eval_episodes=0, steps=20)
    assert run.policy.spec.observations.space.shape == (84, 84)
    assert rlcanon.train(resume=True, steps=40, progress=False).steps == 40


@pytest.mark.parametrize(
    ("env", "wrappers", "cause"),
    [
        ("CartPole-v1", ["atari"], "for Atari games"),
        ("ALE/Pong-v5", ["atari:1999"], "2013 or 2015"),
        ("ALE/Pong-v5", ["flicker", "atari"], "must come before Flicker"),
    ],
)
def test_what_cannot_be_preprocessed_is_refused(env, wrappers, cause):
    with pytest.raises(rlcanon.UsageError, match=cause):
        train("dqn", env, wrappers=wrappers)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "preset", "parameters"),
    [
        ("dqn-2013", "paper", 676_144 + 257 * 4),
        ("dqn", "paper", 1_684_128 + 513 * 4),
        ("drqn", "paper", 7_544_992 + 513 * 4),
        ("darqn", "paper", 844_147 - 257 * 14),
        ("darqn", "paper-hard", 844_147 - 257 * 13),
    ],
)
def test_each_papers_agent_trains_saves_and_plays(agent, preset, parameters):
    given = {"steps": 3000, "warmup_steps": 2800 if agent == "drqn" else 2400}
    run = rlcanon.train(agent, "ALE/Breakout-v5", preset=preset, progress=False, **given)
    losses = read_table(run.path / "metrics.csv")["loss"]
    assert np.isfinite(losses[-1]) and losses[-1] > 0
    policy = rlcanon.load(run.path)
    assert policy.parameter_count == parameters
    assert rlcanon.evaluate(policy, episodes=1).mean >= 0
    assert Image.open(rlcanon.gif(policy, "game.gif", duration=1)).size == (160, 210)
