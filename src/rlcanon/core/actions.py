"""Any Gymnasium action space in one of two forms: a vector in [-1, 1], or a vector of indices."""

import dataclasses
import functools
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from rlcanon.core.errors import BadValue, UsageError
from rlcanon.core.observations import Shape, categories

OPEN_BOUND = 1e18  # beyond this, a bound stands for "no bound"
OPEN_REACH = 10.0


@dataclass(frozen=True)
class Continuous:
    """A Box. Agents choose in [-1, 1], so their noise is a share of each dimension's range."""

    kind: ClassVar[str] = "continuous"
    dtype: ClassVar[str] = "float32"
    low: tuple[float, ...]
    high: tuple[float, ...]
    shape: Shape
    whole: bool
    space: spaces.Box = dataclasses.field(compare=False)

    @classmethod
    def of(cls, space: spaces.Box) -> "Continuous":
        low, high = (np.ravel(bound).astype(float) for bound in (space.low, space.high))
        open_below, open_above = low < -OPEN_BOUND, high > OPEN_BOUND
        low, high = (
            np.where(open_below, np.minimum(high, 0) - OPEN_REACH, low),
            np.where(open_above, np.maximum(low, 0) + OPEN_REACH, high),
        )
        whole = not np.issubdtype(np.dtype(space.dtype), np.floating)
        return cls(tuple(low.tolist()), tuple(high.tolist()), space.shape, whole, space)

    @property
    def size(self) -> int:
        return len(self.low)

    @property
    def outputs(self) -> int:
        return self.size

    @property
    def is_open(self) -> bool:
        return max(-float(self.space.low.min()), float(self.space.high.max())) > OPEN_BOUND

    @functools.cached_property
    def _scale(self) -> tuple[np.ndarray, ...]:
        low, high = np.array(self.low), np.array(self.high)
        return low, high, (low + high) / 2, (high - low) / 2

    def unpack(self, action: Any, xp: ModuleType = np) -> Any:
        """The member of the space, by NumPy or by jax.numpy."""
        low, high, middle, radius = self._scale
        value = xp.minimum(xp.maximum(middle + radius * action, low), high).reshape(self.shape)
        value = xp.round(value).astype(int) if self.whole else value
        return value.astype(self.space.dtype) if xp is np else value


@dataclass(frozen=True)
class Choices:
    """A Discrete, MultiDiscrete or MultiBinary. Agents choose an index from each count."""

    kind: ClassVar[str] = "discrete"
    dtype: ClassVar[str] = "int32"
    starts: Shape
    counts: Shape
    shape: Shape
    space: spaces.Space = dataclasses.field(compare=False)

    @classmethod
    def of(cls, space: spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary) -> "Choices":
        if isinstance(space, spaces.MultiBinary):
            bits = int(np.prod(space.shape))
            return cls((0,) * bits, (2,) * bits, space.shape, space)
        return cls(*categories(space), space.shape or (), space)

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def outputs(self) -> int:
        return sum(self.counts)

    @functools.cached_property
    def offsets(self) -> np.ndarray:
        """Where each choice begins among a network's outputs, or in a mask."""
        return np.cumsum((0, *self.counts[:-1]))

    def unpack(self, action: Any, xp: ModuleType = np) -> Any:
        """The member of the space, by NumPy or by jax.numpy."""
        if xp is np and isinstance(self.space, spaces.Discrete):
            return int(action[0]) + self.starts[0]
        value = (action + xp.asarray(self.starts)).reshape(self.shape)
        return value.astype(self.space.dtype) if xp is np else value

    def pack_mask(self, mask: Any) -> np.ndarray:
        """One flag for each value of each choice."""
        flags = _flatten(mask) if isinstance(mask, tuple | list) else np.ravel(mask)
        if isinstance(self.space, spaces.MultiBinary) and flags.size == self.size:
            # Gymnasium's form: 0 and 1 force the bit, and 2 leaves it free.
            flags = np.stack([flags != 1, flags != 0], axis=-1).ravel()
        if flags.size != self.outputs:
            raise BadValue(f"The action mask has {flags.size} entries, not {self.outputs}")
        return flags.astype(bool)

    def check_playable(self, mask: np.ndarray) -> None:
        if not np.logical_or.reduceat(mask, self.offsets).all():
            raise BadValue("The action mask allows no action in an episode that has not ended")


Actions = Continuous | Choices


def actions_of(space: spaces.Space) -> Actions:
    match space:
        case spaces.Box() if space.low.size:
            return Continuous.of(space)
        case spaces.Discrete() | spaces.MultiDiscrete() | spaces.MultiBinary():
            return Choices.of(space)
    raise UsageError(
        f"No agent can act in {space}. Use Box, Discrete, MultiDiscrete or MultiBinary from "
        "gymnasium.spaces; a gymnasium.ActionWrapper can turn one of those into yours."
    )


def _flatten(nested: Any) -> np.ndarray:
    if isinstance(nested, tuple | list) and nested and not np.isscalar(nested[0]):
        return np.concatenate([_flatten(inner) for inner in nested])
    return np.ravel(nested)
