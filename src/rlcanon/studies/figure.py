"""A study's picture: each arm's learning curves above, and each measure's seeds below."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlcanon.core.files import writing
from rlcanon.maths.statistics import mean_interval
from rlcanon.studies.study import Scores, Study


def draw(study: Study, scores: Scores, curves: Mapping[str, Sequence[Any]], path: Path) -> Path:
    measures = list(next(iter(scores.values())))
    width = max(8, 2.8 * max(len(curves), len(measures)))
    figure = Figure(figsize=(width, 6), layout="constrained")
    figure.suptitle(study.title, parse_math=False)
    above, below = figure.subfigures(2, 1, squeeze=False)[:, 0]

    panels = above.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    panels[0].set_ylabel("training return, each seed")
    for index, (axes, arm) in enumerate(zip(panels, curves, strict=True)):
        for curve in curves[arm]:
            axes.plot(*np.reshape(curve, (-1, 2)).T, color=f"C{index}", linewidth=0.8, alpha=0.7)
        axes.set_title(arm, parse_math=False)
        axes.set_xlabel("generations" if study.by_generation else "environment steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)

    panels = below.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    panels[0].set_yticks(range(len(scores)), list(scores), parse_math=False)
    panels[0].set_ylim(len(scores) - 0.5, -0.5)
    for axes, measure in zip(panels, measures, strict=True):
        for index, arm in enumerate(scores):
            values = scores[arm][measure]
            mean, low, high = mean_interval(values)
            axes.plot(values, [index - 0.15] * len(values), ".", color=f"C{index}")
            axes.plot([low, mean, high], [index + 0.1] * 3, "|-", color="black", linewidth=1)
        axes.set_xlabel(measure, parse_math=False)
        axes.locator_params(axis="x", nbins=4)
        axes.grid(alpha=0.3, axis="x")
    below.supxlabel("dots: seeds; bars: the mean with its 95% interval", fontsize="small")
    with writing(path):
        figure.savefig(path, dpi=90)
    return path
