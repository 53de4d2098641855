"""Wrappers by name. Those listed keep no statistics, so a saved policy can name them safely."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium

from rlcanon.core import usercode
from rlcanon.core.errors import UsageError, unknown

Wrapper = str | Callable[[gymnasium.Env], gymnasium.Env]

WRAPPERS = {
    "delay": "DelayObservation",
    "flatten": "FlattenObservation",
    "frame-stack": "FrameStackObservation",
    "grayscale": "GrayscaleObservation",
    "sticky-action": "StickyAction",
    "time-aware": "TimeAwareObservation",
    "time-limit": "TimeLimit",
}
_CLASSES = WRAPPERS | {name: name for name in WRAPPERS.values()}
_REFERENCE = re.compile(r"(.+?\.py:\w+|[\w.]+:[A-Za-z_]\w*)(?::(.*))?")


def is_listed(wrapper: Wrapper) -> bool:
    return isinstance(wrapper, str) and wrapper.partition(":")[0] in _CLASSES


def wrap(env: gymnasium.Env, wrapper: Wrapper) -> gymnasium.Env:
    if not isinstance(wrapper, str):
        return wrapper(env)
    name, _, argument = wrapper.partition(":")
    if name in _CLASSES:
        try:
            env = getattr(gymnasium.wrappers, _CLASSES[name])(env, *_arguments(argument))
        except (TypeError, ValueError, AssertionError, gymnasium.error.Error) as error:
            raise UsageError(f"The wrapper {wrapper} cannot be applied: {error}") from None
        limits = [limit._max_episode_steps for limit in time_limits(env)]
        if _CLASSES[name] == "TimeLimit" and min(limits) < limits[0]:
            raise UsageError(f"{wrapper} cannot lift a limit of {min(limits)}. Use --max-steps.")
        return env
    if own := _REFERENCE.fullmatch(wrapper):
        make, arguments = usercode.load(own[1]), (env, *_arguments(own[2]))
        usercode.check_call(f"The wrapper {wrapper}", "Write it NAME[:ARG].", make, *arguments)
        return make(*arguments)
    raise unknown("wrapper", name, [*WRAPPERS, "path/to/file.py:Class"])


def time_limits(env: Any) -> Iterator[gymnasium.wrappers.TimeLimit]:
    """From the outermost inward."""
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            yield env
        env = env.env


def literal(text: str) -> Any:
    """A number, a list, true, false or None if the text is one, and otherwise the text."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError, TypeError):
        return text


def _arguments(text: str | None) -> list[Any]:
    return [literal(text)] if text else []
