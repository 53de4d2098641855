"""The actions that MACE's actors start from: the user's, the environment's, or a spread."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcanon.core.errors import UsageError

if TYPE_CHECKING:
    from rlcanon.core.actions import Continuous

_SPREAD = 2 / 3  # of the way to each bound


def spelled(actions: Any) -> str:
    """A list of actions as it is typed: commas within an action, and semicolons between them."""
    if isinstance(actions, str):
        return actions
    try:
        return ";".join(",".join(map(str, np.ravel(action))) for action in actions)
    except (TypeError, ValueError):
        raise UsageError(f"initial_actions must be a list of actions, not {actions!r}.") from None


def initial_actions(given: str | None, env: Any, space: "Continuous", actors: int) -> np.ndarray:
    """A row for each, within [-1, 1]."""
    if given is not None:
        return _scaled(given, "--initial-actions", space)
    while env is not None and not hasattr(env, "initial_actions"):
        env = getattr(env, "env", None) or getattr(env, "compiled", None)
    if env is not None:
        return _scaled(spelled(env.initial_actions), "The environment's initial_actions", space)
    # Each dimension has the same values, dealt to the actors in another order.
    places = (np.arange(actors)[:, None] + np.arange(space.size)) % actors
    return (2 * _SPREAD * (places / (actors - 1) - 0.5) if actors > 1 else 0 * places).astype("f")


def _scaled(text: str, source: str, space: "Continuous") -> np.ndarray:
    rows = [re.findall(r"[^\s,\[(]+", row) for row in re.split(r"[;\])\n]", text)]
    rows = [row for row in rows if row]
    if space.size == 1 and len(rows) == 1:
        rows = [[number] for number in rows[0]]
    try:
        actions = np.array(rows, float).reshape(max(len(rows), 1), space.size)
    except ValueError:
        raise UsageError(
            f"{source} must be actions of {space.size} numbers each, with commas within an action "
            f"and semicolons between them, not {text!r}."
        ) from None
    low, high = np.array(space.low), np.array(space.high)
    slack = 1e-6 * np.maximum(abs(low), abs(high))  # bounds are often float32
    if not np.all((low - slack <= actions) & (actions <= high + slack)):
        raise UsageError(f"{source} must lie within {space.space}, and {text!r} does not.")
    scaled = (2 * actions - low - high) / np.where(high > low, high - low, 1)
    return scaled.clip(-1, 1).astype("f")
