"""One agent on one task: from Python with an empty cache, and then as a command with a warm one."""

import contextlib
import csv
import importlib
import resource
import tempfile
import time
import timeit
from pathlib import Path

from protocol import answer, command, job

STEADY_SECONDS = 0.4  # the least that a pace is measured over
WARM_UP = job.given.get("warmup_steps", 0)


def timed(function, *given, **named):
    began = time.perf_counter()
    return function(*given, **named), time.perf_counter() - began


def stretch(folder):
    """The steps and seconds between the first report after the warm-up and the last."""
    with Path(folder, "metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["steps"]) > WARM_UP]
    return [float(rows[-1][key]) - float(rows[0][key]) for key in ("steps", "seconds")]


def flags(given):
    for name, value in given.items():
        if name == "env_args":
            yield from (f"--env-arg={each}" for each in value)
        elif isinstance(value, bool):
            yield f"--{'no-' * (not value)}{name.replace('_', '-')}"
        else:
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            yield f"--{name.replace('_', '-')}={text}"


def train(steps):
    return rlcanon.train(job.agent, steps=steps, eval_episodes=0, progress=False, **job.given)


def playing(run):
    from rlcanon.training.checkpoint import Checkpoint
    from rlcanon.training.runner import RunState

    env, (policy, load) = job.given["env"], timed(rlcanon.load, run.path, env=job.given["env"])
    observation = policy.spec.observations.space.sample()
    for _ in range(2):  # a policy with memory has two programs
        policy.act(observation)
    calls = max(3, int(0.05 / timed(policy.act, observation)[1]))
    act = min(timeit.repeat(lambda: policy.act(observation), number=calls, repeat=3)) / calls
    return {
        "load": load,
        "act": act,
        "checkpoint": timed(Checkpoint(Path()).save, RunState(run.state, None, None), {})[1],
        "test": command("test", "--env", env, "--episodes=3", "--no-render")[0],
        "gif": command("gif", "--env", env)[0],
    }


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    rlcanon, importing = timed(importlib.import_module, "rlcanon")
    importing += timed(importlib.import_module, "rlcanon.training.launch")[1]
    run, first = timed(train, WARM_UP + 40)
    learned = run.steps - WARM_UP
    run = train(run.steps)  # since some programs are compiled only after the warm-up
    while (last := stretch(run.path))[1] < STEADY_SECONDS:
        growth = min(1.5 * STEADY_SECONDS / last[1], 100) if last[0] else 2
        run = train(WARM_UP + round(growth * (run.steps - WARM_UP)))
    pace, megabytes = last[1] / last[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3

    words = "train", job.agent, f"--steps={run.steps}", "--eval-episodes=0", "--model-name=typed"
    seconds = command(*words, *flags(job.given))[0]
    typed_steps, typed_seconds = stretch("runs/typed/001")
    typed_pace = typed_seconds / typed_steps

    import arithmetic

    needed = arithmetic.of_a_step(run)
    answer(
        importing=importing,
        cold_start=first - learned * pace,
        warm_start=seconds - (run.steps - WARM_UP) * typed_pace,
        python_pace=pace,
        command_pace=typed_pace,
        megabytes=megabytes,
        share=needed and needed / pace / arithmetic.limit(),
        **playing(run) if job.plays else {},
    )
