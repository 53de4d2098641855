"""What every contender shares: the job it is given, the judge, and the answer it prints."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

SOLVED = -145.0
JUDGING_SEED = 10_000
CHECK_EVERY = 500

job = SimpleNamespace(**json.loads(sys.argv[1]))


def answer(**figures):
    print(json.dumps(figures), flush=True)


def command(*words):
    """The seconds and peak megabytes of `rlcanon WORDS`."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "rlcanon", *words], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"rlcanon {' '.join(words)} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1e3


def judge(act, episodes):
    """A batched policy's mean return on Gymnasium's own task, whose episodes are equally long."""
    import gymnasium
    import numpy as np

    envs = gymnasium.make_vec(job.env, episodes, vectorization_mode="sync")
    observations, _ = envs.reset(seed=JUDGING_SEED)
    total = 0.0
    for _ in range(gymnasium.spec(job.env).max_episode_steps):
        observations, rewards, *_ = envs.step(np.asarray(act(observations)))
        total += rewards.mean()
    return float(total)


def judge_one_by_one(act, episodes):
    """The same for a policy of one observation, on a task whose episodes may end early."""
    import gymnasium

    env, total = gymnasium.make(job.env), 0.0
    for episode in range(episodes):
        (observation, _), ended = env.reset(seed=JUDGING_SEED + episode), [False]
        while not any(ended):
            observation, reward, *ended, _ = env.step(act(observation))
            total += float(reward)
    return total / episodes


class Race:
    """Times a process from its launch to its first solved check, leaving the checks out."""

    def __init__(self):
        self.judging = 0.0

    def won(self, act, steps):
        began = time.time()
        solved = judge(act, 100) >= SOLVED
        if solved or steps >= job.steps:
            answer(seconds=began - job.launched - self.judging, steps=steps, solved=solved)
            return True
        self.judging += time.time() - began
        return False
