"""`rlcanon train` as a user runs it, then its saved policy on Gymnasium's own environment."""

import resource
import subprocess
import sys
import tempfile
import time
import timeit

from protocol import JUDGING_SEED, answer, job

with tempfile.TemporaryDirectory() as folder:
    command = [sys.executable, "-m", "rlcanon", "train", *job.words, "--seed", str(job.seed)]
    began = time.perf_counter()
    subprocess.run([*command, "--model-name", "timed"], cwd=folder, check=True)
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)

    import rlcanon

    policy = rlcanon.load(f"{folder}/runs/timed")
    score = rlcanon.evaluate(policy, episodes=job.episodes, seed=JUDGING_SEED).mean
    observation = policy.spec.observations.space.sample()
    act = timeit.timeit(lambda: policy.act(observation), number=2000) / 2000
    answer(seconds=seconds, megabytes=megabytes, score=score, act_seconds=act)
