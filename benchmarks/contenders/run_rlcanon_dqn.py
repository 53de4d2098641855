"""rlcanon's `dqn`. `job.settings` are arguments of `rlcanon.train`; all else is its default."""

import tempfile
import time

from protocol import answer, job, judge_one_by_one

import rlcanon

marks = []
with tempfile.TemporaryDirectory() as folder:
    run = rlcanon.train(
        "dqn",
        job.env,
        seed=job.seed,
        steps=job.steps,
        eval_episodes=None if job.measure == "score" else 0,
        callback=lambda report: marks.append((report.steps, time.perf_counter())),
        progress=False,
        runs_dir=folder,
        **job.settings,
    )

if job.measure == "score":
    best, last = (judge_one_by_one(policy.act, 100) for policy in (run.policy, run.last_policy))
    answer(score=best, last_score=last)
else:
    first, *_, last = (mark for mark in marks if mark[0] >= job.settled)
    answer(step_seconds=(last[1] - first[1]) / (last[0] - first[0]))
