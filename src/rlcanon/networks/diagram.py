"""A network's wiring as an SVG picture: a box for each layer, with branches side by side."""

import itertools
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

from rlcanon.networks.description import Description, spell

MARGIN, TITLE, HEIGHT, GAP = 20, 56, 54, 32
LETTER = 7.4  # the width of one, generously
INK, FAINT = "#1f2933", "#616e7c"
FILLS = {"conv": "#d3e6f8", "dense": "#fbe8c9", "LSTM": "#dcd7f3"}
INPUT, WEIGHTED, PLAIN = "#d8efdc", "#f8d9dc", "#eef0f2"


def svg(description: Description) -> str:
    boxes = {
        name: ("input", name, spell(shape), INPUT) for name, shape in description.inputs.items()
    }
    sources: dict[str, tuple[str, ...]] = dict.fromkeys(boxes, ())
    for part in description.layers:
        known = (fill for word, fill in FILLS.items() if word in part.kind)
        fill = next(known, WEIGHTED if part.parameters else PLAIN)
        count = f"; {part.parameters:,} parameters" if part.parameters else ""
        boxes[part.name] = part.name, part.kind, spell(part.output_shape) + count, fill
        sources[part.name] = part.sources

    wide = round(LETTER * max(len(line) for box in boxes.values() for line in box[:3])) + 12
    corners = {
        name: (MARGIN + lane * (wide + GAP), MARGIN + TITLE + row * (HEIGHT + GAP))
        for name, (row, lane) in places(sources).items()
    }
    paper = f" ({description.paper.citation})" if description.paper else ""
    heading = description.name + paper
    written = MARGIN + round(LETTER * max(len(description.totals), 1.4 * len(heading)))
    width = max(written, *(x + wide for x, _ in corners.values())) + MARGIN
    height = max(y for _, y in corners.values()) + HEIGHT + MARGIN

    root = _element(None, "svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
    root.attrib |= {"viewBox": f"0 0 {width} {height}", "font-family": "sans-serif"}
    _element(root, "title", heading)
    _element(root, "rect", width=width, height=height, fill="white")
    _element(root, "text", heading, x=MARGIN, y=MARGIN + 14, font_size=17, fill=INK)
    _element(root, "text", description.totals, x=MARGIN, y=MARGIN + 34, font_size=12, fill=FAINT)
    for name, (left, top) in corners.items():
        x = left + wide // 2
        for source in sources[name]:
            # Down the source's own lane, which is kept clear, and across in the last gap.
            start, bottom = corners[source][0] + wide // 2, corners[source][1] + HEIGHT
            route = f"M{start} {bottom}V{top - GAP + 2}L{x} {top - 10}V{top - 5}"
            _element(root, "path", d=route, fill="none", stroke=FAINT)
        if sources[name]:
            _element(root, "path", d=f"M{x} {top}l-4 -6h8z", fill=FAINT)
        caption, kind, details, fill = boxes[name]
        group = _element(root, "g", text_anchor="middle")
        _element(group, "rect", x=left, y=top, width=wide, height=HEIGHT, rx=6, fill=fill)
        _element(group, "text", caption, x=x, y=top + 14, font_size=10, fill=FAINT)
        _element(group, "text", kind, x=x, y=top + 31, font_size=13, fill=INK)
        _element(group, "text", details, x=x, y=top + 46, font_size=11, fill=FAINT)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def places(sources: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[int, int]]:
    """A row and a lane for each box, given in running order, so that no line passes behind one."""
    rows: dict[str, int] = {}
    for name, feeding in sources.items():
        rows[name] = max((rows[source] + 1 for source in feeding), default=0)
    readers = {name: [rows[r] for r in sources if name in sources[r]] for name in sources}
    for name in sources:
        if not sources[name]:  # an input sits just above its first reader
            rows[name] = min(readers[name], default=max(rows.values()) + 1) - 1

    lanes: dict[str, int] = {}
    free_from: dict[int, int] = {}
    for name in sorted(sources, key=lambda name: (rows[name], not sources[name])):
        wanted = itertools.chain((lanes[source] for source in sources[name]), itertools.count())
        lanes[name] = next(lane for lane in wanted if free_from.get(lane, 0) <= rows[name])
        free_from[lanes[name]] = max(readers[name], default=rows[name] + 2)
    return {name: (rows[name], lanes[name]) for name in sources}


def _element(parent: Any, tag: str, text: str | None = None, **attributes: Any) -> Any:
    element = ElementTree.Element(tag, {k.replace("_", "-"): str(v) for k, v in attributes.items()})
    element.text = text
    if parent is not None:
        parent.append(element)
    return element
