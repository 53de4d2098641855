"""The picture of a run's learning."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlcanon.core.files import writing
from rlcanon.training.logbook import EVALUATIONS, METRICS, read_table


def draw(folder: Path, title: str) -> Path:
    figure = Figure(figsize=(7, 4))
    axes = figure.add_axes((0.13, 0.13, 0.84, 0.78))
    lines = ((METRICS, "return", "training"), (EVALUATIONS, "eval_return", "evaluation"))
    for name, column, label in lines:
        table = read_table(folder / name)
        known = ~np.isnan(table[column])
        marker = "." if known.sum() < 50 else None
        axes.plot(table["steps"][known], table[column][known], label=label, marker=marker)
    axes.set(xlabel="environment steps", ylabel="mean return")
    axes.set_title(title, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with writing(path := folder / "curve.png"):
        figure.savefig(path, dpi=100)
    return path
