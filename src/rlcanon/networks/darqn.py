"""The deep attention recurrent Q-network (Sorokin and others, 2015)."""

from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core.errors import UsageError
from rlcanon.core.features import Features, Inputs
from rlcanon.core.keys import child, philox
from rlcanon.networks.cnn import LIGHT, SMALL
from rlcanon.networks.forms import image, image_shape
from rlcanon.nn.attention import Attention, blend, pick
from rlcanon.nn.chain import Chain, conv
from rlcanon.nn.convolution import Window
from rlcanon.nn.dense import Dense, Init
from rlcanon.nn.initialisers import he, uniform
from rlcanon.nn.layer import children
from rlcanon.nn.lstm import LSTM, Memory
from rlcanon.nn.network import Network, restarted


class Gaze(NamedTuple):
    """The network's memory."""

    lstm: Memory
    weights: Array  # [batch, rows, columns]: where it last looked


class Glance(NamedTuple):
    values: Array
    weights: Array
    log_probability: Array | None = None  # of hard attention's draw; zero where none was made
    baseline: Array | None = None  # for that draw's score function


class Attending(Network):
    """Convolutions give a vector for each place, and an LSTM reads those that it attends to."""

    recurrent: ClassVar[bool] = True

    body: Chain
    attention: Attention | None  # None weighs all places alike
    lstm: LSTM
    head: Dense
    baseline: Dense | None  # only hard attention has one
    picture: tuple[int, ...] = eqx.field(static=True)

    def __init__(
        self,
        inputs: Inputs,
        outputs: int,
        key: Array,
        kind: str,
        width: int,
        cells: int,
        init: Init,
    ) -> None:
        """`body` is set by now, and `width` is that of each place's vector."""
        keys, self.picture = children(key, 5), image_shape(inputs)[:2]
        self.attention = None if kind == "uniform" else Attention(width, cells, cells, keys[1])
        self.lstm = LSTM(width + inputs.vector, cells, keys[2], init)
        self.head = Dense(cells, outputs, keys[3])
        self.baseline = Dense(cells, 1, keys[4]) if kind == "hard" else None

    def start(self, batch: int) -> Gaze:
        return Gaze(self.lstm.start(batch), jnp.zeros((batch, *self.body.shape[:2]), jnp.float32))

    def step(self, memory: Gaze, features: Features) -> tuple[Gaze, Array]:
        memory, glance = self.look(memory, features)
        return memory, glance.values

    def unroll(self, memory: Gaze, features: Features, first: Array) -> tuple[Gaze, Array]:
        memory, glances = self.watch(memory, features, first)
        return memory, glances.values

    def look(
        self, memory: Gaze, features: Features, key: Array | None = None, soft_share: float = 0.0
    ) -> tuple[Gaze, Glance]:
        """With a key, hard attention draws a place, except in `soft_share` of the rows."""
        return self._read(memory, *self._survey(image(features)), features.vector, key, soft_share)

    def watch(
        self,
        memory: Gaze,
        features: Features,
        first: Array,
        key: Array | None = None,
        soft_share: float = 0.0,
    ) -> tuple[Gaze, Glance]:
        """`look` along [time, batch]. What needs no memory takes all the steps as one batch."""
        pictures, fresh = image(features), self.start(first.shape[1])
        survey = self._survey(pictures.reshape(first.size, *pictures.shape[2:]))
        survey = jax.tree.map(lambda x: x.reshape(*first.shape, *x.shape[1:]), survey)
        keys = None if key is None else child(key, jnp.arange(len(first)))

        def read(memory: Gaze, now: Any) -> tuple[Gaze, Glance]:
            first, (vectors, labels), vector, key = now
            memory = restarted(memory, fresh, first)
            return self._read(memory, vectors, labels, vector, key, soft_share)

        return jax.lax.scan(read, memory, (first, survey, features.vector, keys))

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self.look(self.start(len(action)), features, key)[1]

    def heat(self, weights: np.ndarray) -> np.ndarray:
        """One row's attention, spread over the pixels that each place sees."""
        shares = []
        for axis, pixels in enumerate(self.picture):
            reach, stride, corner = 1, 1, 0
            for kernel, step, padding in (layer.window for layer in self.body.layers):
                reach += (kernel[axis] - 1) * stride
                corner, stride = corner - padding[axis] * stride, stride * step[axis]
            centres = corner + stride * np.arange(weights.shape[axis]) + reach / 2
            distances = np.abs(np.arange(pixels)[:, None] + 0.5 - centres) / (reach / 2)
            shares.append(np.clip(2 * (1 - distances), 0, 1))
        return shares[0] @ weights @ shares[1].T

    def maps(self, pictures: Array) -> Array:
        return self.body(pictures)

    def _survey(self, pictures: Array) -> tuple[Array, Array | None]:
        """Each place's vector, and its share of the attention's hidden layer."""
        maps = self.maps(pictures)
        vectors = maps.reshape(len(maps), -1, maps.shape[-1])
        return vectors, self.attention.places(vectors) if self.attention else None

    def _read(
        self, memory: Gaze, vectors: Array, labels: Any, vector: Array, key: Any, soft_share: float
    ) -> tuple[Gaze, Glance]:
        weights, log_probability = jnp.full(vectors.shape[:2], 1 / vectors.shape[1]), None
        if self.attention:
            log_weights = self.attention(labels, memory.lstm[0])
            weights = jnp.exp(log_weights)
        if self.baseline and key is None:
            weights, log_probability = pick(log_weights), jnp.zeros(len(vectors), jnp.float32)
        elif self.baseline:
            soft = jax.random.bernoulli(philox(child(key, 0)), soft_share, (len(vectors), 1))
            drawn = jnp.where(soft, 0, pick(log_weights, child(key, 1)))
            weights, log_probability = (
                jnp.where(soft, weights, drawn),
                (drawn * log_weights).sum(-1),
            )
        context = jnp.concatenate([blend(vectors, weights), vector], axis=-1)
        lstm, hidden = self.lstm(memory.lstm, context)
        weights = weights.reshape(-1, *self.body.shape[:2])
        baseline = self.baseline(jax.lax.stop_gradient(hidden))[:, 0] if self.baseline else None
        return Gaze(lstm, weights), Glance(self.head(hidden), weights, log_probability, baseline)


class DarqnSoft(Attending):
    choices: ClassVar[tuple[str, ...]] = (
        "The first two convolutions, which the table omits, are those of dqn-2015.",
        "The authors' LSTM has two biases for each gate, and so 1,024 more parameters. "
        "As there, its weights start within 0.08.",
        "The gradient flows from the attention into the LSTM's earlier state. The authors' code "
        "drops it.",
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array, attention: str = "soft") -> None:
        convolutions = conv(32, 8, 4), conv(64, 4, 2), conv(256, 3)
        self.body = Chain(image_shape(inputs), child(key, 0), *convolutions)
        super().__init__(inputs, outputs, key, attention, 256, 256, uniform(0.08))


class DarqnHard(DarqnSoft):
    choices = (
        *DarqnSoft.choices,
        "Given no key, it looks at the likeliest place, and the attention gets the gradient that "
        "soft weights would, so that any recurrent agent can train it.",
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array, attention: str = "hard") -> None:
        super().__init__(inputs, outputs, key, attention)


class SmallAttending(Attending):
    choices = (
        "DARQN's form for any image. Strided convolutions leave fewer than 12 places along each "
        "axis. The first width of --hidden is that of a place's vector, and the last the LSTM's.",
        "Each place's coordinates join its vector: a blend of features alone would not tell "
        "where anything is.",
    )

    def __init__(
        self,
        inputs: Inputs,
        outputs: int,
        key: Array,
        hidden: tuple[int, ...] = (32, 64),
        attention: str = "soft",
    ) -> None:
        if not hidden:
            raise UsageError("The attention network needs at least one width in --hidden.")
        shape, windows = image_shape(inputs), list[Window]()
        size = shape[0], shape[1]
        while len(windows) < 2 or max(size) >= SMALL:
            windows.append(Window(*zip(*map(_along, size), strict=True)))
            size = windows[-1].places(size)
        filters = [16] * (len(windows) - 1) + [hidden[0]]
        links = (conv(n, *window, init=he) for n, window in zip(filters, windows, strict=True))
        self.body = Chain(shape, child(key, 0), *links)
        super().__init__(inputs, outputs, key, attention, hidden[0] + 2, hidden[-1], he)

    def maps(self, pictures: Array) -> Array:
        axes = (np.linspace(-1, 1, places, dtype=np.float32) for places in self.body.shape[:2])
        places = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
        everywhere = jnp.broadcast_to(places, (len(pictures), *places.shape))
        return jnp.concatenate([self.body(pictures), everywhere], axis=-1)


def _along(length: int) -> tuple[int, int, int]:
    """The kernel, stride and padding for one axis, which keep what a place sees small."""
    if length >= LIGHT:
        return 4, 4, (-length % 4 + 1) // 2
    return (4, 2, 1) if length >= SMALL else (3, 1, 1)
