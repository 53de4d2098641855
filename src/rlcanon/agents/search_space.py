"""The settings that a sweep tries, and their ranges."""

import math
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlcanon.agents import bonuses
from rlcanon.agents.config import setting_name
from rlcanon.core.errors import UsageError, unknown
from rlcanon.core.settings import BUDGETS, Settings, convert, flag, kinds, spell

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent

Space = dict[str, dict[str, Any] | list[Any]]

# None of these changes a compiled program. Each is tried within this factor of its own value.
_FACTORS = dict.fromkeys(("learning_rate", "actor_learning_rate", "baseline_learning_rate"), 10)
_FACTORS |= dict.fromkeys(("discriminator_learning_rate", "entropy_weight", "bonus_weight"), 10)
_FACTORS |= dict.fromkeys(("consistency", "coupling", "penalty"), 10)
_FACTORS |= dict.fromkeys(("tau", "max_kl", "final_epsilon", "epsilon", "temperature"), 4)
_FACTORS |= dict.fromkeys(("exploration_noise", "noise", "extra_noise", "sensor_noise"), 3)
_FACTORS |= dict.fromkeys(("ratio_clip", "policy_noise"), 2)
_CHOICES = {"discount": [0.9, 0.95, 0.98, 0.99, 0.995], "gae_lambda": [0.8, 0.9, 0.95, 0.98]}
_CHOICES["elite_share"] = [0.08, 0.15, 0.3]  # few, since each is a program of its own
_MOST_EPSILON = 0.9
_FIXED = {*BUDGETS, "seed", "network", "eval_every", "eval_episodes", "max_steps"}
# A sweep copies these in once, so a trial that named another would not get it.
_FIXED |= {"from_", "teacher", "goal", "demos", "demo_episodes", "items"}


def usual(settings: Settings, agent: "Agent", given: Collection[str] = ()) -> Space:
    """Around the values that the run would have. What the caller has `given` stays as it is."""
    space: Space = {}
    unset = {"noise": 0.3} | bonuses.USUAL.get(getattr(settings, "bonus", ""), {})
    left_out = {*given, *_idle(settings, agent)}
    for name, value in vars(settings).items():
        value = unset.get(name) if value is None else value
        if name in left_out or not value or not isinstance(value, float):
            continue
        bounds = settings.__dataclass_fields__[name].metadata.get("bounds", {})
        least = bounds.get("at least", math.nextafter(bounds.get("above", 0), math.inf))
        most = _MOST_EPSILON if name.endswith("epsilon") else bounds.get("at most", math.inf)
        if name in _CHOICES:
            space[name] = sorted({value, *(x for x in _CHOICES[name] if least <= x <= most)})
        elif name in _FACTORS and value <= most:  # acting wholly at random is another program
            low, high = (float(f"{value * _FACTORS[name] ** way:.3g}") for way in (-1, 1))
            space[name] = {"low": max(low, least), "high": min(high, most), "log": True}
    return space


def _idle(settings: Settings, agent: "Agent") -> list[str]:
    """Settings that nothing reads, on this task and beside the other settings."""
    baseline, fitter = getattr(settings, "baseline", None), getattr(agent.learner, "fitter", None)
    is_idle = {
        "exploration_noise": agent.spec.actions.kind == "discrete",
        "baseline_learning_rate": baseline in ("linear", "none"),
        "gae_lambda": baseline == "none",
        "bonus_weight": getattr(settings, "bonus", None) == "none",
        # Averaging takes no step, and an embedding that is only scaled is not trained.
        "learning_rate": getattr(settings, "update_rule", None) == "average"
        or (fitter is not None and not hasattr(fitter, "learning_rate")),
    }
    return [name for name in is_idle if is_idle[name]]


def read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"The space {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"The space {path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"The space {path} cannot be read as TOML: {error}. A line is like "
            "learning_rate = { low = 1e-4, high = 0.01, log = true }, or "
            'optimiser = ["adam", "rmsprop"], with straight quotes.'
        ) from None


def checked(written: Mapping[str, Any], settings: Settings) -> Space:
    """Each value as its setting's type, but for several numbers, which become text."""
    kind: Any = type(settings)
    space: Space = {}
    for key, entry in written.items():
        if (name := setting_name(key)) not in vars(settings):
            raise unknown("setting to tune", key, vars(settings).keys() - _FIXED)
        if name in _FIXED:
            raise UsageError(f"All trials share one {key}, so give it as {flag(name)} instead.")
        if name in space:
            raise UsageError(f"The space gives {name} twice, with - and with _.")
        is_range = isinstance(entry, Mapping) and entry.keys() - {"log"} == {"low", "high"}
        if isinstance(entry, list) and entry and None not in entry:
            values = [convert(kind, name, value) for value in entry]
            space[name] = [*dict.fromkeys(spell(v) if isinstance(v, tuple) else v for v in values)]
        elif is_range and kinds(kind)[name] in (int, float):
            low, high = (convert(kind, name, entry[end]) for end in ("low", "high"))
            log = entry.get("log", False)
            if low > high or not isinstance(log, bool) or (log and low <= 0):
                raise UsageError(
                    f"The range of {key} needs low <= high, and low > 0 if log = true."
                )
            space[name] = {"low": low, "high": high, "log": log}
        else:
            raise UsageError(
                f"Give {key} a list of choices, or if it is a number a range, as in "
                "{ low = 1e-4, high = 1e-2, log = true }."
            )
    if not space:
        raise UsageError("There is nothing to tune. Give --space FILE.toml, or fix fewer settings.")
    return space
