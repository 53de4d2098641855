"""rlcanon through its Python interface, with the peers' work: no normalising and no evaluation."""

import tempfile
import time

from protocol import CHECK_EVERY, Race, answer, job, judge

import rlcanon

SHARED = ("hidden", "batch_size", "learning_rate", "discount", "tau", "warmup_steps", "replay_size")
marks, race = [], Race()


def batched(policy):
    return lambda observations: [policy.act(observation) for observation in observations]


def watch(report):
    marks.append((report.steps, time.perf_counter()))
    due = job.measure == "solve" and report.steps >= job.warmup_steps + CHECK_EVERY
    if due and race.won(batched(report.policy), report.steps):
        report.stop()


if job.agent == "es":
    names = ("hidden", "population", "episodes_per_member", "noise", "learning_rate", "generations")
    settings, settled = {"widen_on_ties": False}, 0
else:
    names = (*SHARED, "steps", "compile_env")
    settings = {"round_steps": job.burst, "normalise_observations": job.normalise}
    settings["scale_rewards"] = job.normalise
    settled = job.warmup_steps + CHECK_EVERY

with tempfile.TemporaryDirectory() as folder:
    run = rlcanon.train(
        job.agent,
        job.env,
        seed=job.seed,
        eval_episodes=0,
        callback=watch,
        progress=False,
        runs_dir=folder,
        **settings | {name: getattr(job, name) for name in names},
    )

if job.measure != "solve":
    first, *_, last = (mark for mark in marks if mark[0] >= settled)
    score = judge(batched(run.last_policy), 10) if job.measure == "score" else None
    answer(step_seconds=(last[1] - first[1]) / (last[0] - first[0]), score=score)
