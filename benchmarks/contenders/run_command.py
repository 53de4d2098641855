"""`rlcanon train` as a user runs it, then its saved policy on Gymnasium's own environment."""

import contextlib
import tempfile
import timeit

from protocol import JUDGING_SEED, answer, command, job

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    seconds, megabytes = command("train", *job.words, "--seed", str(job.seed))

    import rlcanon

    policy = rlcanon.load()
    score = rlcanon.evaluate(policy, episodes=job.episodes, seed=JUDGING_SEED).mean
    observation = policy.spec.observations.space.sample()
    act = timeit.timeit(lambda: policy.act(observation), number=2000) / 2000
    answer(seconds=seconds, megabytes=megabytes, score=score, act_seconds=act)
