"""Settings are declared once; flags, validation, the saved config and the manual follow."""

import dataclasses
import functools
import math
import numbers
import operator
import os
import typing
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar

from rlcanon.core.errors import UsageError

T = TypeVar("T")

LARGEST_INT32 = 2**31 - 1
BUDGETS = ("steps", "max_episodes", "minutes", "generations")
_BOUNDS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le}


def setting(
    default: T,
    meaning: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = LARGEST_INT32,
    resumable: bool = False,
) -> T:
    """A field of a settings class. `resumable` ones may be changed when a run is resumed."""
    given = zip(_BOUNDS, (at_least, above, at_most), strict=True)
    bounds = {words: bound for words, bound in given if bound is not None}
    metadata = {"meaning": meaning, "bounds": bounds, "resumable": resumable}
    return dataclasses.field(default=default, metadata=metadata)


def budget(meaning: str) -> Any:
    return setting(None, meaning, above=0, at_most=1e18, resumable=True)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every run has. An agent's settings add to these; None leaves the choice to rlcanon."""

    steps: int | None = budget("Budget: environment steps, over all copies")
    max_episodes: int | None = budget("Budget: training episodes")
    minutes: float | None = budget("Budget: minutes of training")
    seed: int = setting(0, "The seed of all the run's randomness", at_least=0, at_most=2**32 - 1)
    network: str | None = setting(None, "A catalogue network, or path/to/file.py:Class")
    hidden: tuple[int, ...] = setting(
        (64, 64), "Hidden widths, for a network that does not fix its own", at_least=1
    )
    activation: Literal["relu", "tanh"] = setting(
        "relu", "Hidden activation, for a network that does not fix its own"
    )
    normalise_observations: bool = setting(True, "Standardise observations by running statistics")
    image_layout: Literal["channels-first", "channels-last"] | None = setting(
        None, "Where images keep their channels; by default, the shorter outer axis"
    )
    max_steps: int | None = setting(
        None, "The episode's time limit, in place of the environment's own", at_least=1
    )
    num_envs: int | None = setting(None, "Copies of the environment", at_least=1, at_most=2**20)
    workers: int | None = setting(
        None, "Worker processes that share the copies", at_least=0, at_most=256, resumable=True
    )
    compile_env: bool = setting(True, "Train on the environment's compiled twin, if it has one")
    eval_every: int | None = setting(
        None, "Steps between evaluations; 0 for one at the end", at_least=0, resumable=True
    )
    eval_episodes: int | None = setting(
        None, "Episodes in an evaluation; 0 for no evaluation", at_least=0, at_most=100_000
    )
    checkpoint_seconds: float = setting(30.0, "Time between checkpoints", above=0, resumable=True)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = convert(type(self), field.name, getattr(self, field.name))
            object.__setattr__(self, field.name, value)
        given = [name for name in BUDGETS if getattr(self, name, None) is not None]
        if len(given) > 1:
            raise UsageError(f"Give one budget, not {' and '.join(map(flag, given))}.")

    def remarks(self, copies: int) -> list[str]:
        """What a run with this many copies should say before it starts."""
        return []

    @property
    def budget(self) -> tuple[str, float]:
        """The name of the budget that is set, and its size."""
        for name in BUDGETS:
            if amount := getattr(self, name, None):
                return name, amount
        raise UsageError("This run has no budget. Give --steps, or put steps in the preset.")


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def spell(value: object) -> str:
    """A setting's value as it is typed on the command line."""
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


@functools.cache
def kinds(settings: Any) -> dict[str, Any]:
    """Each setting's type, without its `| None`."""
    hints = typing.get_type_hints(settings)
    for name, hint in hints.items():
        if typing.get_origin(hint) in (UnionType, typing.Union):
            hints[name] = next(kind for kind in typing.get_args(hint) if kind is not NoneType)
    return hints


def convert(settings: Any, name: str, value: Any) -> Any:
    """Check one setting, whether it was typed as text, read from TOML or passed in Python."""
    field = settings.__dataclass_fields__[name]
    if value is None and field.default is None:
        return None
    try:
        return _parse(kinds(settings)[name], value, field.metadata.get("bounds", {}))
    except ValueError as expected:
        raise UsageError(f"{flag(name)} ({name}) must be {expected}, not {value!r}.") from None


def number(name: str, kind: type[T], value: Any, at_least: float, at_most: float) -> T:
    """Check a number that is not one of a run's settings, in the same way."""
    try:
        return _parse(kind, value, {"at least": at_least, "at most": at_most})
    except ValueError as expected:
        raise UsageError(f"{flag(name)} must be {expected}, not {value!r}.") from None


def _parse(kind: Any, value: Any, bounds: dict[str, float]) -> Any:
    if typing.get_origin(kind) is tuple:
        if isinstance(value, str):
            is_text = typing.get_args(kind)[0] is str
            value = [value] if is_text else value.strip("[]() ").replace(",", " ").split()
        items = value if isinstance(value, Iterable) else [value]
        return tuple(_parse(typing.get_args(kind)[0], item, bounds) for item in items)
    if typing.get_origin(kind) is Literal:
        if value not in typing.get_args(kind):
            raise ValueError("one of " + ", ".join(typing.get_args(kind)))
        return value
    if kind in (int, float):
        return _parse_number(kind, value, bounds)
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, kind):
        raise ValueError("true or false" if kind is bool else "text")
    return value


def _parse_number(kind: type, value: Any, bounds: dict[str, float]) -> float:
    expected = ValueError("a whole number" if kind is int else "a finite number")
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise expected
    try:
        exact = Decimal(str(value))
        if not math.isfinite(exact) or (kind is int and exact != int(exact)):
            raise expected
    except (ArithmeticError, ValueError):
        raise expected from None
    for words, bound in bounds.items():
        if not _BOUNDS[words](kind(exact), bound):
            raise ValueError(f"{words} {bound:,}")
    return kind(exact)
