"""Any Gymnasium observation as a tuple of compact arrays, one for each leaf of its space."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from rlcanon.core.errors import BadValue, UsageError
from rlcanon.core.items import Items, Listing

Shape = tuple[int, ...]


class Board(spaces.Box):
    """A grid whose cells each hold one of `kinds` things, numbered from 0.

    Networks see it one-hot, as an image with a channel for each kind. To other libraries it is a
    plain Box of whole numbers.
    """

    def __init__(self, shape: Shape, kinds: int) -> None:
        if len(shape) != 2 or kinds < 1:
            raise UsageError(f"A Board has two axes and some kinds, not {shape} and {kinds}.")
        super().__init__(0, kinds - 1, tuple(shape), np.int32)
        self.kinds = int(kinds)

    def __repr__(self) -> str:
        return f"Board({self.shape}, {self.kinds})"


@dataclass(frozen=True)
class Part:
    """One leaf of an observation space."""

    path: tuple[str | int, ...]
    kind: Literal["numbers", "bits", "categories", "image", "board", "items"]
    shape: Shape
    dtype: str
    starts: Shape = ()  # of each category
    counts: Shape = ()
    white: float = 1.0  # an image's brightest value
    channels_first: bool = False
    listing: Listing | None = None

    @property
    def name(self) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in self.path)

    @property
    def width(self) -> int:
        return sum(self.counts) if self.kind == "categories" else math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def is_image(self) -> bool:
        return self.kind in ("image", "board")

    @property
    def image_shape(self) -> Shape:
        """Height, width and channels."""
        if self.kind == "board":
            return (*self.shape, self.counts[0])
        return (*self.shape[1:], self.shape[0]) if self.channels_first else (*self.shape, 1)[:3]

    def find(self, observation: Any) -> Any:
        for key in self.path:
            observation = observation[key]
        return observation

    def pack(self, observation: Any) -> np.ndarray:
        try:
            # Always a copy: an environment may reuse its array.
            array = np.array(self.find(observation), self.dtype)
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise BadValue(f"The {self.name} does not fit its space ({error!r})") from None
        if array.shape != self.shape:
            if np.squeeze(array).shape != tuple(n for n in self.shape if n != 1):
                raise BadValue(f"The {self.name} has shape {array.shape}, not {self.shape}")
            array = array.reshape(self.shape)
        if self.counts:
            values = zip(array.flat, self.starts, self.counts, strict=True)
            if not all(start <= value < start + count for value, start, count in values):
                raise BadValue(f"The {self.name} is {array}, which is outside its space")
        elif self.listing and not 0 <= array.min() <= array.max() < self.listing.vocabulary:
            raise BadValue(f"The {self.name} has a word outside 0 to {self.listing.vocabulary - 1}")
        elif self.dtype == "float32" and not _is_finite(array):
            raise BadValue(f"The {self.name} is NaN or infinite")
        return array


@dataclass(frozen=True)
class Observations:
    parts: tuple[Part, ...]
    space: spaces.Space = dataclasses.field(compare=False)

    @classmethod
    def of(cls, space: spaces.Space, image_layout: str | None = None) -> "Observations":
        parts = tuple(_parts(space, (), image_layout))
        if not any(part.width for part in parts):
            raise UsageError(f"The observation space {space} is empty.")
        if sum(part.kind == "items" for part in parts) > 1:
            raise UsageError(f"An observation may hold one Items, and {space} has more. Join them.")
        return cls(parts, space)

    def pack(self, observation: Any) -> tuple[np.ndarray, ...]:
        return tuple([part.pack(observation) for part in self.parts])

    def unpack(self, packed: tuple[Any, ...]) -> Any:
        """The arrays in their dictionaries and tuples again."""
        arrays = {part.path: array for part, array in zip(self.parts, packed, strict=True)}

        def nest(space: spaces.Space, path: tuple) -> Any:
            match space:
                case spaces.Dict():
                    return {key: nest(inner, (*path, key)) for key, inner in space.items()}
                case spaces.Tuple():
                    return tuple(nest(inner, (*path, at)) for at, inner in enumerate(space))
            return arrays[path]

        return nest(self.space, ())


def _is_finite(array: np.ndarray) -> bool:
    if array.size <= 32:  # for which Python takes half as long as calling NumPy
        return math.isfinite(sum(array.ravel().tolist()))
    return np.count_nonzero(np.isfinite(array)) == array.size


def _parts(space: spaces.Space, path: tuple, layout: str | None) -> Iterator[Part]:
    match space:
        case spaces.Dict():
            for key in sorted(space.spaces, key=str):
                yield from _parts(space[key], (*path, key), layout)
        case spaces.Tuple():
            for index, inner in enumerate(space.spaces):
                yield from _parts(inner, (*path, index), layout)
        case spaces.Discrete() | spaces.MultiDiscrete():
            starts, counts = categories(space)
            yield Part(path, "categories", space.shape or (), "int32", starts, counts)
        case spaces.MultiBinary():
            yield Part(path, "bits", space.shape, "int8")
        case Board():
            cells = space.low.size
            yield Part(path, "board", space.shape, "int32", (0,) * cells, (space.kinds,) * cells)
        case Items():
            yield Part(path, "items", space.shape, "int32", listing=space.listing)
        case spaces.Box():
            yield _box(space, path, layout)
        case _:
            raise UsageError(
                f"Observations in {space} are not supported. Use Box, Discrete, MultiDiscrete or "
                "MultiBinary from gymnasium.spaces, alone or inside Tuple and Dict."
            )


def categories(space: spaces.Discrete | spaces.MultiDiscrete) -> tuple[Shape, Shape]:
    """The first value and the number of values of each choice in a space."""
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return tuple(np.ravel(space.start).tolist()), tuple(np.ravel(counts).tolist())


def _box(space: spaces.Box, path: tuple, layout: str | None) -> Part:
    shape, dtype = space.shape, np.dtype(space.dtype)
    stored = dtype.name if dtype.itemsize == 1 else "float32"
    white = float(space.high.max(initial=0))
    is_grid = len(shape) == 3 and np.all(space.low == 0) and white in (1, 255)
    is_grey = len(shape) == 2 and dtype == np.uint8 and white == 255
    if not (is_grid or is_grey or (layout and len(shape) == 3)):
        return Part(path, "numbers", shape, stored)
    first = len(shape) == 3 and (layout == "channels-first" if layout else shape[0] < shape[2])
    white = white if 0 < white < 1e18 else 1.0
    return Part(path, "image", shape, stored, white=white, channels_first=first)
