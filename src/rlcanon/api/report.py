"""A comparison as tables, a figure, and a page that holds all its own pictures."""

import base64
import html
import io
import math
import tempfile
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator
from PIL import Image

from rlcanon.agents.config import named_among
from rlcanon.core import files, usercode
from rlcanon.core.errors import MissingCode, RunFailed, UsageError
from rlcanon.envs.wrappers import is_listed
from rlcanon.maths.statistics import mean_interval

Rows = list[dict[str, str]]

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
p, figcaption { overflow-wrap: anywhere }
h1 { font-size: 1.6rem } h2 { font-size: 1.2rem; margin: 2rem 0 .5rem }
table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { text-align: left; padding: .25rem 1.25rem .25rem 0; border-bottom: 1px solid #ddd }
td:empty::after { content: "-"; color: #888 }
.row { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)) }
.films { grid-template-columns: repeat(auto-fill, minmax(14rem, 1fr)) }
img { width: 100% } figure { margin: 0 } figure img { outline: 1px solid #ddd }
.warning { background: #fff3cd; border-left: 4px solid #c90; padding: .5rem 1rem }
.note { color: #555 }
@media (max-width: 40rem) {
  table :is(tbody, tr) { display: block } thead { display: none }
  tr { border-bottom: 1px solid #ddd; padding: .4rem 0 } td:first-child { font-weight: bold }
  td { display: flex; justify-content: space-between; gap: 1rem; border: 0; padding: 0 }
  td { overflow-wrap: anywhere } td + td { text-align: right }
  td + td::before { content: attr(data-column); color: #555; text-align: left }
}
"""
METHOD = (
    "A score is a run's last evaluation. Intervals are 95%, over seeds, by Student's and Yuen's t. "
    "The p-value is that of a two-sided Mann-Whitney test."
)
_KEY = (
    "A dot is the mean score. Against seconds, a mean lies at the seeds' median time for each "
    "step. A seed that had to compile starts late."
)
_WIDEST = 10  # the longest run over the shortest, beyond which an axis is logarithmic
_DASHES = "-", "--", ":", "-."  # for each ten models, after which the colours repeat


def tables(results: Mapping[str, Any]) -> dict[str, Rows]:
    names = [model["name"] for model in results["models"]]
    found = {
        "Scores": [
            {"model": model["name"], "seeds": str(len(model["scores"]))}
            | {"mean": _estimate(model["mean"], model["mean_interval"])}
            | {"interquartile mean": _estimate(model["iqm"], model["iqm_interval"])}
            | {"steps": f"{model['steps']:,.0f}", "seconds": f"{model['seconds']:,.1f}"}
            for model in results["models"]
        ],
        "Probability of improvement": [
            {"a run of": pair["model"], "beats one of": pair["over"]}
            | {"probability": f"{pair['probability']:.2f}", "p-value": f"{pair['p_value']:.2g}"}
            for pair in results["improvements"]
        ],
        "Settings that differ": [
            {"": setting, **dict(zip(names, values, strict=True))}
            for setting, values in results["differences"].items()
        ],
    }
    return {title: rows for title, rows in found.items() if rows}


def _estimate(centre: float, interval: Sequence[float] | None = None) -> str:
    """To four figures of the largest, and never with an exponent."""
    numbers = [centre, *(interval or ())]
    decimals = max(0, 3 - math.floor(math.log10(max(map(abs, numbers)) or 1)))
    first, *ends = (f"{number:z,.{decimals}f}" for number in numbers)
    return f"{first} ({' to '.join(ends)})" if ends else first


def write(page: Path, results: Mapping[str, Any], groups: Mapping[str, Any], code: Any) -> Path:
    """Also saves the figure beside the page, and gives its path. Without `code`, no GIFs."""
    curves = _curves(groups)
    sections = {title: _table(rows) for title, rows in tables(results).items()}
    scores = sections.pop("Scores") + _note(METHOD)
    panels = f'<div class="row">{_panels(curves)}</div>{_note(_KEY)}'
    sections = {"Scores": scores, "Learning curves": panels} | sections
    if code is not None:
        films = "".join(_film(*group, code) for group in groups.items())
        sections["The median seed of each"] = f'<div class="row films">{films}</div>'
    title = html.escape(", ".join(groups))
    text = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>',
        "<h1>Comparison</h1>",
        *(f'<p class="warning">{html.escape(warning)}</p>' for warning in results["warnings"]),
        *(f"<h2>{heading}</h2>{body}" for heading, body in sections.items()),
    ]
    with files.writing(page):
        page.parent.mkdir(parents=True, exist_ok=True)
    files.write_atomically(page, "\n".join(text).encode())
    files.write_atomically(figure := page.with_suffix(".png"), curves)
    return figure


def mean_curve(records: Sequence[Any]) -> dict[str, np.ndarray]:
    """Over the steps at which every seed has a value.

    Seeds are matched by step and not by time, since a seed that had to compile may begin after
    the others have ended.
    """
    curves = [record.curve for record in records]
    first, last = max(c["steps"][0] for c in curves), min(c["steps"][-1] for c in curves)
    steps = np.linspace(first, last, 200 * int(first < last))
    seconds, returns = (
        np.array([np.interp(steps, curve["steps"], curve[key]) for curve in curves])
        for key in ("seconds", "return")
    )
    mean, low, high = np.reshape([mean_interval(each) for each in returns.T], (-1, 3)).T
    times = np.median(seconds, axis=0)
    return {"steps": steps, "seconds": times, "return": mean, "low": low, "high": high}


def _curves(groups: Mapping[str, Sequence[Any]]) -> bytes:
    """Two panels, each whole by itself, so that a narrow page can stack them."""
    labels = [textwrap.fill(label, 40) for label in groups]
    height = 3.6 + 0.22 * sum(1 + label.count("\n") for label in labels)
    figure = Figure(figsize=(9.6, height), layout="constrained")
    means = [mean_curve(records) for records in groups.values()]
    styles: list[dict[str, Any]] = [
        {"color": f"C{index}", "linestyle": _DASHES[index // 10 % len(_DASHES)]}
        for index in range(len(groups))
    ]
    halves: Any = figure.subfigures(1, 2)
    for half, along in zip(halves, ("steps", "seconds"), strict=True):
        axes = half.subplots()
        for records, mean, style in zip(groups.values(), means, styles, strict=True):
            for xs, ys in ((record.curve[along], record.curve["return"]) for record in records):
                axes.plot(xs, ys, linewidth=0.7, alpha=0.45, marker="." * (len(xs) < 2), **style)
            axes.plot(mean[along], mean["return"], linewidth=2, **style)
            end = np.median([record.curve[along][-1] for record in records])
            axes.plot(end, np.mean([record.score for record in records]), marker="o", **style)
        axes.set_ylim(axes.get_ylim())  # or the wide interval of a few seeds flattens the lines
        for records, mean, style in zip(groups.values(), means, styles, strict=True):
            if len(records) > 2:
                band = mean[along], mean["low"], mean["high"]
                axes.fill_between(*band, color=style["color"], alpha=0.12, linewidth=0)
        axes.set(xlabel="environment steps" if along == "steps" else along, ylabel="return")
        axes.set_title("thin: seeds; thick: their mean, with its 95% interval", fontsize="small")
        ends = [record.curve[along][-1] for records in groups.values() for record in records]
        if max(ends) > _WIDEST * min(ends) > 0:
            axes.set(xscale="log", xlabel=f"{axes.get_xlabel()} (logarithmic)")
            axes.xaxis.set_minor_formatter("")
        else:
            axes.set_xlim(left=0)
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if along == "steps" else "{x:,g}")
        axes.grid(alpha=0.3)
        lines = [Line2D([], [], linewidth=2, **style) for style in styles]
        legend = half.legend(lines, [" "] * len(lines), loc="outside lower center", frameon=False)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=150)
    return picture.getvalue()


def _panels(curves: bytes) -> str:
    whole, panels = Image.open(io.BytesIO(curves)), []
    width = whole.width // 2
    for left, along in ((0, "steps"), (width, "seconds")):
        whole.crop((left, 0, left + width, whole.height)).save(half := io.BytesIO(), "PNG")
        panels.append(_image(half.getvalue(), "png", f"Return against {along}"))
    return "".join(panels)


def _film(label: str, records: Sequence[Any], code: Sequence[Any]) -> str:
    from rlcanon.api.filming import gif
    from rlcanon.api.playing import load

    record = sorted(records, key=lambda record: record.score)[len(records) // 2]
    named = named_among(code, record.config)
    spelled = {usercode.spelling(each): each for each in code}
    worn = [
        wrapper if is_listed(wrapper) else spelled.get(usercode.spelling(wrapper))
        for wrapper in record.config.get("wrappers", ())
    ]
    try:
        with tempfile.TemporaryDirectory() as folder:
            policy = load(record.folder, last=True, **named)
            given: Any = {"env": named.get("env"), "wrappers": worn if all(worn) else None}
            film = gif(policy, Path(folder, "it.gif"), duration=4, **given).read_bytes()
        shown = _image(film, "gif", label)
    except MissingCode as error:
        shown = _note("For a GIF, give " + " ".join(f"--code {need}" for _, need in error.needs))
    except (UsageError, RunFailed) as error:
        shown = _note(f"No GIF: {error}")
    caption = f"{label}, seed {record.config['seed']}: {_estimate(record.score)}"
    return f"<figure>{shown}<figcaption>{html.escape(caption)}</figcaption></figure>"


def _note(text: str) -> str:
    return f'<p class="note">{html.escape(text)}</p>'


def _image(content: bytes, kind: str, words: str) -> str:
    data = base64.b64encode(content).decode()
    return f'<img alt="{html.escape(words)}" src="data:image/{kind};base64,{data}">'


def _table(rows: Rows) -> str:
    """Each cell carries its column's name, for a narrow screen to show beside it."""

    def line(row: dict[str, str]) -> str:
        cells = (map(html.escape, pair) for pair in row.items())
        return "".join(f'<td data-column="{column}">{text}</td>' for column, text in cells)

    head = "".join(f"<th>{html.escape(column)}</th>" for column in rows[0])
    body = "".join(f"<tr>{line(row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
