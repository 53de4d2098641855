"""`rlcanon list`."""

from collections.abc import Iterator
from typing import Any

import gymnasium

from rlcanon import agents, networks
from rlcanon.cli.parsing import Parser
from rlcanon.core import runs
from rlcanon.envs import OWN, TWINS
from rlcanon.studies import STUDIES

Rows = Iterator[dict[str, Any]]


def _agents() -> Rows:
    for recipe in map(agents.find, agents.AGENTS):
        actions = ", ".join(recipe.actions)
        yield {
            "name": recipe.name,
            "actions": actions,
            "home": recipe.home,
            "about": recipe.summary,
        }


def _envs() -> Rows:
    for name in dict.fromkeys([*TWINS, *OWN, *sorted(gymnasium.registry)]):
        yield {"name": name, "compiled": name in TWINS or name in OWN}


def _studies() -> Rows:
    for name, about in STUDIES.items():
        yield {"name": name, "about": about}


def _models() -> Rows:
    for name, folders in runs.models().items():
        yield {"name": name, "runs": len(folders), "path": str(folders[-1])}
    for name, file in runs.pretrained().items():
        yield {"name": name, "runs": 1, "path": str(file)}


_LISTS = {
    "agents": _agents,
    "envs": _envs,
    "networks": networks.listing,
    "studies": _studies,
    "models": _models,
}


def run(words: list[str]) -> list[dict[str, Any]]:
    parser = Parser("list")
    parser.add_argument("what", choices=_LISTS)
    rows = list(_LISTS[parser.parse(words)["what"]]())
    print(table(rows) if rows else "None yet.")
    return rows


def table(rows: list[dict[str, Any]]) -> str:
    def cell(value: Any) -> str:
        return ("yes" if value else "no") if isinstance(value, bool) else str(value)

    lines = [[key.upper() for key in rows[0]], *([*map(cell, row.values())] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
