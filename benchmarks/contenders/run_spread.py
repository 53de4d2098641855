"""Runs of a fixed length of time, in processes or over Ray. Whatever is left is overhead."""

import tempfile
import time

from protocol import answer, job

import rlcanon

with tempfile.TemporaryDirectory() as folder:
    given = {"minutes": job.task_seconds / 60, "progress": False, "runs_dir": folder}
    runs = rlcanon.train("ppo", seeds=job.tasks, jobs=2, ray=job.ray, **given)
seconds = time.time() - job.launched
answer(seconds=seconds, overhead=seconds / (sum(run.seconds for run in runs) / 2) - 1)
