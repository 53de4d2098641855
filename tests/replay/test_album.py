import tracemalloc
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest
import toys
from helpers import same, train
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import rlcanon
from rlcanon.core.observations import Observations
from rlcanon.core.records import Obs, Step
from rlcanon.replay.album import Album


def test_stacks_reach_the_learner_as_the_environment_showed_them(monkeypatch):
    batches, fill = [], Album.fill
    monkeypatch.setattr(Album, "fill", lambda *given: batches.append(fill(*given)) or batches[-1])
    env = toys.Film()
    train("dqn", env, steps=300, replay_size=50, n_step=2, frames=3, eval_episodes=0)
    places = {p.tobytes(): (film, t) for film in env.episodes for t, p in enumerate(film)}
    assert len(batches) > 50
    for batch in batches:
        for stack, later, span in zip(
            batch.obs.value[0][0], batch.next_obs.value[0][0], batch.extras.span[0], strict=True
        ):
            film, time = places[stack[-1].tobytes()]
            for frames, newest in ((stack, time), (later, time + int(span))):
                assert np.array_equal(frames, [film[max(newest - back, 0)] for back in (2, 1, 0)])


@pytest.mark.parametrize("own_stack", [False, True])
def test_each_frame_takes_its_bytes_once_and_only_when_it_comes(own_stack):
    shape = (4, 84, 84) if own_stack else (84, 84)
    observations = Observations.of(gymnasium.spaces.Box(0, 255, shape, np.uint8))
    frames = np.random.default_rng(0).integers(256, size=(10_004, 84, 84), dtype=np.uint8)

    def shown(step):
        return Obs(((frames[step : step + 4] if own_stack else frames[step])[None, None],), None, 0)

    tracemalloc.start()
    album = Album(observations, [0], 100_000)
    for step in range(10_000):
        album.add(Step(shown(step), None, None, shown(step + 1), None, None), step)
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 70e6 < used < 80e6
    tickets = (Obs((np.array([[ticket]]),), None, 0) for ticket in (2 * 77, 2 * 77 + 1))
    found = album.fill(Step(next(tickets), None, None, next(tickets), None, None))
    assert same((found.obs, found.next_obs), (shown(77), shown(78)))


def test_pictures_and_priorities_survive_a_resume_after_the_ring_has_wrapped():
    given = {"env_args": {"length": 4}, "replay_size": 50, "prioritised": True}
    whole = train("dqn", toys.Film, steps=240, **given)
    train("dqn", toys.Film, steps=80, model_name="m", **given)
    for steps in (100, 240):
        resumed = rlcanon.train(
            env=toys.Film, resume=True, model_name="m", steps=steps, progress=False
        )
    assert same(resumed.state, whole.state)
    assert not any(leaf.dtype == np.uint8 for leaf in jax.tree.leaves(whole.state.source))


def test_damaged_pictures_are_named():
    run = train("dqn", toys.Film, model_name="m")
    [segment] = Path(run.path, "checkpoint").glob("replay-*")
    with safe_open(segment, "numpy") as file:
        header = file.metadata()
    arrays = load_file(segment)
    save_file(arrays | {"frames.0": arrays["frames.0"][:-9]}, segment, header)
    with pytest.raises(rlcanon.UsageError, match=f"{segment.name} cannot be read"):
        rlcanon.train(env=toys.Film, resume=True, model_name="m", steps=200, progress=False)


def test_memory_is_asked_for_only_as_far_as_the_budget_can_fill_it():
    env = toys.Film(side=400)
    assert train("dqn", env, replay_size=10**7, steps=8).steps == 8
    with pytest.raises(rlcanon.UsageError, match=r"replay buffer needs 1,600\.\d GB"):
        train("dqn", env, replay_size=10**7, steps=10**8)
