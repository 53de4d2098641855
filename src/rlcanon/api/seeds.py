"""Several runs at once. Each is prepared here, and then trained by a crew as a resumed run."""

import functools
import pickle
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import tomli_w

from rlcanon.agents import config as configs
from rlcanon.core import files, runs
from rlcanon.core.crew import Crew
from rlcanon.core.errors import RunFailed, UsageError
from rlcanon.core.settings import BUDGETS
from rlcanon.envs.choice import EnvChoice, register


@dataclass(frozen=True)
class SavedRun:
    """A run that another process trained. Its policies are loaded when they are first used."""

    path: Path
    seed: int
    score: float | None
    steps: int
    episodes: int
    seconds: float
    named: Mapping[str, Any]  # what loading must name again

    @property
    def model(self) -> str:
        return self.path.parent.name

    @functools.cached_property
    def policy(self) -> Any:
        return self._load(last=False)

    @functools.cached_property
    def last_policy(self) -> Any:
        return self._load(last=True)

    def __fspath__(self) -> str:
        return str(self.path)

    def _load(self, last: bool) -> Any:
        from rlcanon.api.playing import load

        return load(self.path, last=last, **self.named)


@dataclass(frozen=True)
class Errand:
    """Goes on with the run in a folder. `given` holds arguments of `train`."""

    given: Mapping[str, Any]
    registered: Any = None  # the environment's entry in Gymnasium's registry, which is per process

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Errand":
        env = EnvChoice(given.get("env"))
        if env.is_instance:
            raise UsageError(
                "Each run needs an environment of its own. Pass an id, a class or a factory."
            )
        try:
            cloudpickle.dumps(given)
        except (TypeError, pickle.PicklingError) as error:
            raise UsageError(
                f"Each run has a process of its own, to which the callback and any code must be "
                f"copied ({error}). Open files and connections inside them."
            ) from None
        return cls(given, env.portable().env)

    def __call__(self, folder: Path) -> dict[str, Any]:
        from rlcanon.api.training import train

        register(self.registered)
        # Its own seed, and not that of a config which the whole launch was given.
        own = {"model_name": folder.absolute(), "seed": configs.read(folder / runs.CONFIG)["seed"]}
        run: Any = train(**self.given, **own, resume=True, progress=False)
        return {name: getattr(run, name) for name in ("score", "steps", "episodes", "seconds")}


def clone(source: Path, folder: Path, **changes: Any) -> Path:
    """A run that has not begun, as `source` was configured but for the changes."""
    saved = configs.overlay(configs.read(source / runs.CONFIG), changes)
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if (source / runs.INPUTS).exists():
            shutil.copytree(source / runs.INPUTS, folder / runs.INPUTS, dirs_exist_ok=True)
    files.write_atomically(folder / runs.CONFIG, tomli_w.dumps(saved).encode())
    return folder


def multiply(first: Path, count: int) -> list[Path]:
    """A launch of runs with the seeds that follow the first one's."""
    seed, name, root = (
        configs.read(first / runs.CONFIG)["seed"],
        first.parent.name,
        first.parents[1],
    )
    others = [runs.new_folder(name, root) for _ in range(1, count)]
    runs.mark_launch([first, *others])
    return [first, *(clone(first, at, seed=(seed + i) % 2**32) for i, at in enumerate(others, 1))]


def train_all(
    folders: Sequence[Path], errand: Errand, crew: Crew, progress: bool
) -> list[SavedRun]:
    """A run that fails leaves the others to finish."""
    from rlcanon.training.display import Overview

    def run_one(folder: Path) -> Any:
        with display.following(f"seed {seeds[folder]}", folder):
            return crew.run(errand, folder)

    config = configs.overlay(configs.read(folders[0] / runs.CONFIG), errand.given)
    budget = next((unit, float(config[unit])) for unit in BUDGETS if unit in config)
    display = Overview(progress, budget, len(folders))
    say = display.say
    seeds = {folder: configs.read(folder / runs.CONFIG)["seed"] for folder in folders}
    named = {key: errand.given[key] for key in ("network", "env") if key in errand.given}
    again = f"rlcanon train --resume --model-name {folders[0].parent.name}"
    say(f"Training {len(folders)} seeds, {crew.size} at a time, in {folders[0].parent}")
    done: dict[Path, SavedRun] = {}
    errors: list[BaseException] = []
    try:
        with display, crew.threads() as threads:
            jobs = {threads.submit(run_one, folder): folder for folder in folders}
            for count, job in enumerate(as_completed(jobs), 1):
                folder = jobs[job]
                label = f"[{count}/{len(jobs)}] seed {seeds[folder]}, in {folder}"
                if error := job.exception():
                    errors.append(error)
                    say(f"{label}, failed: {error}")
                    continue
                run = done[folder] = SavedRun(folder, seeds[folder], named=named, **job.result())
                score = "" if run.score is None else f", and scores {run.score:,.5g}"
                say(f"{label}, took {run.steps:,} steps{score}")
    except KeyboardInterrupt:
        say(f"The runs stopped early. Go on with: {again}")
        raise
    if errors and isinstance(errors[0], RunFailed):
        raise RunFailed(f"{len(errors)} of {len(folders)} runs failed. The first: {errors[0]}")
    if errors:
        raise errors[0]
    return [done[folder] for folder in folders]
