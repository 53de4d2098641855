"""`rlcanon.compare`: what several models' seeds recorded, side by side."""

import itertools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlcanon.agents import config as configs
from rlcanon.core import files, runs, usercode
from rlcanon.core.errors import UsageError
from rlcanon.core.settings import spell
from rlcanon.maths import statistics
from rlcanon.training.display import latest_report
from rlcanon.training.logbook import EVALUATIONS, METRICS, read_table

_TASK = "env", "env_args", "wrappers", "max_steps"
_LEEWAY = 1.1  # between the steps of runs whose budgets count as equal


@dataclass(frozen=True)
class Record:
    """Of one run. Its curve is of evaluations, or of training episodes if it made none."""

    folder: Path
    config: dict[str, Any]
    curve: dict[str, np.ndarray]  # steps, seconds and return
    is_evaluated: bool

    @classmethod
    def read(cls, folder: Path) -> "Record":
        config = configs.read(folder / runs.CONFIG)
        for name, column in ((EVALUATIONS, "eval_return"), (METRICS, "return")):
            if not (folder / name).exists():
                break
            with files.understanding(folder / name, "table"):
                table = read_table(folder / name)
                known = np.isfinite(table[column])
                curve = {key: table[key][known] for key in ("steps", "seconds")}
            if known.any():
                return cls(
                    folder, config, curve | {"return": table[column][known]}, name == EVALUATIONS
                )
        raise UsageError(f"{folder} has recorded no return yet. Resume it, or name other runs.")

    @property
    def score(self) -> float:
        """The last point, which unlike the best one was not chosen for being high."""
        return float(self.curve["return"][-1])

    @property
    def task(self) -> str:
        parts = self.config | {"env": usercode.spelling(self.config["env"])}
        parts["env_args"] = sorted(parts.get("env_args", ()))
        return ", ".join(f"{key} {_text(parts[key])}" for key in _TASK if parts.get(key))

    @property
    def is_finished(self) -> bool:
        """It has spent its budget, or nearly."""
        used, config = latest_report(self.folder), self.config
        used["steps"] = self.curve["steps"][-1]
        if "episodes" in used and "generations" in config:
            a_generation = config.get("population", 1) * config.get("episodes_per_member", 1)
            used["generations"] = used["episodes"] / a_generation
        units = config.keys() & configs.BUDGETS
        return all(used.get(unit, math.inf) * _LEEWAY >= config[unit] for unit in units)


def compare(
    *models: Any, output: str | Path | None = None, gifs: bool = True, code: Sequence[Any] = ()
) -> dict[str, Any]:
    """Statistics over each model's seeds, a figure of learning curves, and one HTML report.

    A name means the seeds of its newest launch, and a list of runs counts as one model. `code`
    names environments, wrappers and networks of your own, without which a model gets no GIF.
    """
    if not models:
        raise UsageError("Name the models to compare. `rlcanon list models` shows them.")
    if output is not None and (Path(output).suffix.lower() != ".html" or Path(output).is_dir()):
        raise UsageError(f"--output must be a file whose name ends in .html, not {output}.")
    groups: dict[str, list[Record]] = {}
    for model in models:
        label, folders = _runs_of(model)
        named = [*folders, *(record.folder for each in groups.values() for record in each)]
        if len(set(named)) < len(named):
            raise UsageError(f"{label} has a run that is named already. Name each once.")
        label = f"{folders[0]} and on" if label in groups else label
        groups[label] = [Record.read(folder) for folder in folders]

    results: dict[str, Any] = {
        "models": [_summary(label, records) for label, records in groups.items()],
        "improvements": [
            _improvement(first, second, groups)
            for first, second in itertools.combinations(groups, 2)
            if len({record.task for record in groups[first] + groups[second]}) == 1
        ],
        "differences": _differences(groups),
        "warnings": _warnings(groups),
    }
    from rlcanon.api import report

    page = Path(output or runs.new_folder("comparisons", Path()) / "report.html")
    figure = report.write(page, results, groups, code if gifs else None)
    return results | {"report": str(page), "figure": str(figure)}


def _runs_of(model: Any) -> tuple[str, list[Path]]:
    listed = model if isinstance(model, list | tuple) else [model]
    if not listed or not all(isinstance(each, str | os.PathLike) and each for each in listed):
        raise UsageError(f"A model is a name, a folder, a run or a list of runs, not {model!r}.")
    if listed is model:
        folders = [runs.find_folder(each, runs.CONFIG).resolve() for each in model]
        return f"{folders[0].parent.name}/{folders[0].name} and on", folders
    is_policy = Path(model).is_file() or Path(model).as_posix() in runs.pretrained()
    if is_policy and str(model) not in runs.models(runs.CONFIG):
        if not (Path(model).parent / runs.CONFIG).exists():
            raise UsageError(f"{model} is a policy alone, with no record of its training.")
        model = Path(model).parent
    return str(Path(model)), [folder.resolve() for folder in runs.find_launch(model)]


def _summary(label: str, records: list[Record]) -> dict[str, Any]:
    scores = [record.score for record in records]
    summary: dict[str, Any] = {"name": label, "runs": [str(record.folder) for record in records]}
    summary |= {"seeds": [record.config["seed"] for record in records], "scores": scores}
    for name, estimate in (("mean", statistics.mean_interval), ("iqm", statistics.iqm_interval)):
        centre, low, high = estimate(scores)
        summary |= {name: centre, f"{name}_interval": [low, high] if math.isfinite(low) else None}
    return summary | {
        key: float(np.median([r.curve[key][-1] for r in records])) for key in ("steps", "seconds")
    }


def _improvement(first: str, second: str, groups: dict[str, list[Record]]) -> dict[str, Any]:
    scores = ([record.score for record in groups[label]] for label in (first, second))
    chance, p_value = statistics.improvement(*scores)
    return {"model": first, "over": second, "probability": chance, "p_value": p_value}


def _differences(groups: dict[str, list[Record]]) -> dict[str, list[str]]:
    """Settings that two models both have are compared, and so are those that only one has."""

    def cell(name: str, records: list[Record]) -> str:
        return " / ".join(dict.fromkeys(_text(r.config.get(name, "")) for r in records))

    every = [record for each in groups.values() for record in each]
    names = dict.fromkeys(name for record in every for name in record.config if name != "seed")
    return {
        name: [cell(name, records) for records in groups.values()]
        for name in names
        if cell(name, every) != cell(name, every[:1])
    }


def _warnings(groups: dict[str, list[Record]]) -> list[str]:
    records, found = [record for each in groups.values() for record in each], []
    if len({record.task for record in records}) > 1:
        tasks = dict.fromkeys(f"{label}: {r.task}" for label in groups for r in groups[label])
        found.append(f"Not comparable: the environments differ. {'; '.join(tasks)}")
    steps = [record.curve["steps"][-1] for record in records]
    budgets = {tuple(record.config.get(unit) for unit in configs.BUDGETS) for record in records}
    if len(budgets) > 1 and max(steps) > _LEEWAY * min(steps):
        found.append(
            f"Not comparable at their ends: the budgets differ. The runs took from "
            f"{min(steps):,.0f} to {max(steps):,.0f} steps, so read the curves."
        )
    for label, each in groups.items():
        if early := [record.folder.name for record in each if not record.is_finished]:
            found.append(
                f"Not comparable at its end: {label} is unfinished (run {', '.join(early)}). "
                "Resume it, or read the curves."
            )
        if not all(record.is_evaluated for record in each):
            found.append(f"{label} made no evaluation, so its returns include exploration.")
        if len({record.config["seed"] for record in each}) < 3:
            found.append(f"{label} has fewer than 3 seeds, which say little. Train with --seeds 5.")
    return found


def _text(value: Any) -> str:
    return spell(tuple(value) if isinstance(value, list) else value)
