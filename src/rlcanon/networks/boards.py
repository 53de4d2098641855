"""Networks for a one-hot board. Their first layer is a look-up, which costs almost nothing."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.lib.stride_tricks import sliding_window_view

from rlcanon.core import keys
from rlcanon.core.features import Features, Inputs, hot
from rlcanon.networks.forms import image, image_shape
from rlcanon.nn.dense import Dense, Stack
from rlcanon.nn.layer import Layer, children
from rlcanon.nn.lstm import Memory, SequenceLSTM
from rlcanon.nn.network import Network, Unsuited, as_rows

_ONE_HOT = "The image must be one-hot, as a `Board` is: each cell is read as its channel's number."
_EMBEDDING = 8
_MOST_ROWS = 2**25
# A row is read by few boards, so it needs larger steps than a dense weight. Scaling it gives them.
_GAIN = 3.0


class Table(Layer):
    """A dense layer on a one-hot code, given as the place of its one."""

    rows: Array

    @property
    def label(self) -> str:
        return f"table {len(self.rows)}x{self.rows.shape[1]}"

    def __call__(self, places: Array) -> Array:
        return jnp.take(_GAIN * self.rows, places, axis=0, mode="clip")


class PairTable(Layer):
    """An embedding for each ordered pair of kinds, as a sum of rows that pairs share.

    It can express no more than one plain table. But what is learned of two equal small tiles then
    carries over to two equal large ones, which are seldom seen.
    """

    rows: Array
    kinds: int = eqx.field(static=True)

    def __init__(self, kinds: int, key: Array) -> None:
        spreads = np.repeat(
            np.array([0.1, 0.25, 0.5], np.float32), [kinds**2, 2 * kinds, 2 * kinds + 2]
        )
        self.rows = _normal(key, (len(spreads), _EMBEDDING)) * spreads[:, None] / _GAIN
        self.kinds = kinds

    @property
    def label(self) -> str:
        return f"embed pairs in {_EMBEDDING}"

    def __call__(self, pairs: Array) -> Array:
        kinds = self.kinds
        own = np.arange(kinds**2)
        first, second = np.divmod(own, kinds)
        empty = (first == 0) + 2 * (second == 0)
        relation = np.where(empty, empty - 1, first - second + kinds + 2)
        starts = np.cumsum([0, kinds**2, kinds, kinds])[:, None]
        return Table(self.rows[starts + np.stack([own, first, second, relation])].sum(0))(pairs)


class Pairs(Network):
    choices = (
        "For boards. Each two neighbouring cells are embedded as 8 numbers, by one learned "
        "table for the whole board. Dense layers of the `--hidden` widths follow.",
        "A pair's embedding is the sum of four learned rows: its own, one for each cell's kind, "
        "and one for the difference between the kinds, or for which cells are empty (kind 0).",
        "Dense weights start from He's normal distribution, and biases at zero.",
        _ONE_HOT,
    )

    table: PairTable
    stack: Stack

    def __init__(
        self,
        inputs: Inputs,
        outputs: int,
        key: Array,
        hidden: tuple[int, ...] = (128, 64),
        activation: str = "relu",
    ) -> None:
        (height, width, kinds), (table_key, key) = image_shape(inputs), children(key)
        size = _EMBEDDING * (2 * height * width - height - width) + inputs.vector
        if height * width < 2:
            raise Unsuited("needs a board of two cells or more. Use mlp")
        self.table = PairTable(kinds, table_key)
        self.stack = Stack((size, *hidden, outputs), key, activation, _he)

    def __call__(self, features: Features) -> Array:
        cells, kinds = _cells(features)
        across = cells[:, :, :-1] * kinds + cells[:, :, 1:]
        down = cells[:, :-1] * kinds + cells[:, 1:]
        pairs = jnp.concatenate([x.reshape(len(x), -1) for x in (across, down)], axis=1)
        embedded = self.table(pairs).reshape(len(pairs), -1)
        return self.stack(jnp.concatenate([embedded, features.vector], axis=1))


class PairsLstm(Network):
    choices = (
        "The network pairs with all but the last width of `--hidden`, then an LSTM of that last "
        "width. The output reads both the LSTM and what the LSTM was given.",
    )
    recurrent: ClassVar[bool] = True

    pairs: Pairs
    lstm: SequenceLSTM
    head: Dense

    def __init__(
        self, inputs: Inputs, outputs: int, key: Array, hidden: tuple[int, ...] = (128, 64, 32)
    ) -> None:
        if not hidden:
            raise Unsuited("needs at least one width in --hidden")
        (*widths, width), cells, keys = hidden[:-1] or hidden, hidden[-1], children(key, 3)
        self.pairs = Pairs(inputs, width, keys[0], tuple(widths))
        self.lstm = SequenceLSTM(width, cells, keys[1])
        self.head = Dense(width + cells, outputs, keys[2])

    def start(self, batch: int) -> Memory:
        return self.lstm.start(batch)

    def step(self, memory: Memory, features: Features) -> tuple[Memory, Array]:
        board = jax.nn.relu(self.pairs(features))
        memory, hidden = self.lstm(memory, board)
        return memory, self.head(jnp.concatenate([board, hidden], axis=-1))

    def unroll(self, memory: Memory, features: Features, first: Array) -> tuple[Memory, Array]:
        boards = jax.nn.relu(self.pairs(as_rows(features))).reshape(*first.shape, -1)
        memory, hidden = self.lstm.unroll(memory, boards, first)
        return memory, self.head(jnp.concatenate([boards, hidden], axis=-1))


class NTuple(Network):
    choices = (
        "The classical baseline: the sum of one table's entry "
        "for each line of four cells and each 2x2 square. No table is shared.",
        "Tables start at zero. Other observations add a linear term.",
        _ONE_HOT,
    )

    table: Table
    linear: Dense | None

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        height, width, kinds = image_shape(inputs)
        rows = len(_tuples(height, width)) * kinds**4
        if not 0 < rows <= _MOST_ROWS:
            raise Unsuited(
                f"takes boards whose tuples have 1 to {_MOST_ROWS:,} patterns in all, and this "
                f"one's have {rows:,}. Use pairs"
            )
        self.table = Table(jnp.zeros((rows, outputs), jnp.float32))
        self.linear = Dense(inputs.vector, outputs, key) if inputs.vector else None

    def __call__(self, features: Features) -> Array:
        cells, kinds = _cells(features)
        tuples = _tuples(*cells.shape[1:])
        cells, places = cells.reshape(len(cells), -1), jnp.arange(len(tuples))[None]
        for members in tuples.T:
            places = places * kinds + cells[:, members]
        total = self.table(places).sum(1)
        return total + self.linear(features.vector) if self.linear else total


def _cells(features: Features) -> tuple[Array, int]:
    """What each cell holds, and how many things it could."""
    board = image(features)
    return hot(board), board.shape[-1]


def _tuples(height: int, width: int) -> np.ndarray:
    """The cells of each tuple, [tuples, 4]."""
    grid = np.arange(height * width).reshape(height, width)
    shapes = [(h, w) for h, w in ((1, 4), (4, 1), (2, 2)) if h <= height and w <= width]
    windows = [sliding_window_view(grid, shape).reshape(-1, 4) for shape in shapes]
    return np.concatenate([np.zeros((0, 4), int), *windows])


def _normal(key: Array, shape: tuple[int, ...]) -> Array:
    return jax.random.normal(keys.philox(key), shape, jnp.float32)


def _he(key: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    return _normal(key, shape) * (2 / shape[0]) ** 0.5, jnp.zeros(shape[1], jnp.float32)
