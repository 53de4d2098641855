"""A study's picture: each arm's learning curves above, and each measure's seeds below."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlcanon.core.files import writing
from rlcanon.maths.statistics import mean_interval
from rlcanon.studies.study import Scores, Study, by_task

_KEY = "dots: seeds; bars: the mean with its 95% interval"
_LABEL_WIDTH = 24  # letters that fit under a narrow panel


def draw(study: Study, scores: Scores, curves: Mapping[str, Sequence[Any]], path: Path) -> Path:
    measures = list(next(iter(scores.values())))
    colours = {arm: f"C{i}" for i, arm in enumerate(scores)}
    # An arm that hardly plays, such as cloning, has no line to draw.
    curves = {arm: each for arm, each in curves.items() if max(map(len, each)) > 1} or curves
    width = max(8, 2.8 * max(len(curves), len(measures)))
    figure = Figure(figsize=(width, 6), layout="constrained")
    figure.suptitle(study.title, parse_math=False)
    above, below = figure.subfigures(2, 1, squeeze=False)[:, 0]

    panels = above.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    panels[0].set_ylabel("training return, each seed")
    for axes, arm in zip(panels, curves, strict=True):
        for curve in curves[arm]:
            axes.plot(*np.reshape(curve, (-1, 2)).T, color=colours[arm], linewidth=0.8, alpha=0.7)
        axes.set_title(arm, parse_math=False)
        axes.set_xlabel("generations" if study.by_generation else "environment steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)

    panels = below.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    panels[0].set_yticks(range(len(scores)), list(scores), parse_math=False)
    panels[0].set_ylim(len(scores) - 0.5, -0.5)
    for axes, measure in zip(panels, measures, strict=True):
        _seeds(axes, measure, [(colours[arm], scores[arm][measure]) for arm in scores])
    below.supxlabel(_KEY, fontsize="small")
    return _saved(figure, path)


def draw_by_task(
    study: Study, scores: Scores, curves: Mapping[str, Sequence[Any]], path: Path
) -> Path:
    """A row for each task, with the first measure alone."""
    tasks, measure = by_task(scores), next(iter(next(iter(scores.values()))))
    methods = list(dict.fromkeys(method for arms in tasks.values() for method in arms))
    figure = Figure(figsize=(9, 0.8 + 2.1 * len(tasks)), layout="constrained")
    figure.suptitle(study.title, parse_math=False)
    rows = figure.subplots(len(tasks), 2, squeeze=False)
    for (left, right), (task, arms) in zip(rows, tasks.items(), strict=True):
        colours = {arm: f"C{methods.index(method)}" for method, arm in arms.items()}
        for arm, colour in colours.items():
            for curve in curves.get(arm, ()):
                left.plot(*np.reshape(curve, (-1, 2)).T, color=colour, linewidth=0.6, alpha=0.6)
        left.set_title(task, parse_math=False, loc="left", fontsize="medium")
        left.set(xlabel="environment steps", ylabel="training return")
        left.xaxis.set_major_formatter(EngFormatter(sep=""))
        left.grid(alpha=0.3)
        right.set_yticks(range(len(arms)), list(arms), parse_math=False, fontsize="small")
        right.set_ylim(len(arms) - 0.5, -0.5)
        _seeds(right, measure, [(colours[arm], scores[arm][measure]) for arm in arms.values()])
    figure.supxlabel(f"lines and {_KEY}", fontsize="small")
    return _saved(figure, path)


def draw_own(draw: Callable[..., None], folders: Mapping[str, Path], path: Path) -> Path:
    draw(figure := Figure(layout="constrained"), folders)
    return _saved(figure, path)


def _seeds(axes: Any, measure: str, rows: list[tuple[str, Sequence[float]]]) -> None:
    for index, (colour, values) in enumerate(rows):
        mean, low, high = mean_interval(values)
        axes.plot(values, [index - 0.15] * len(values), ".", color=colour)
        axes.plot([low, mean, high], [index + 0.1] * 3, "|-", color="black", linewidth=1)
    axes.set_xlabel(textwrap.fill(measure, _LABEL_WIDTH), parse_math=False)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(alpha=0.3, axis="x")


def _saved(figure: Figure, path: Path) -> Path:
    with writing(path):
        figure.savefig(path, dpi=90)
    return path
