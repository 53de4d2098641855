"""The deep attention recurrent Q-network (Sorokin and others, 2015)."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.core.keys import philox
from rlcanon.networks.forms import image, image_shape
from rlcanon.nn.attention import Attention, blend, pick
from rlcanon.nn.chain import Chain, conv
from rlcanon.nn.dense import Dense
from rlcanon.nn.initialisers import uniform
from rlcanon.nn.layer import children
from rlcanon.nn.lstm import LSTM, Memory
from rlcanon.nn.network import Network


class Glance(NamedTuple):
    values: Array
    weights: Array  # [batch, rows, columns]: where it looked
    log_probability: Array | None = None  # of hard attention's draw; zero where none was made
    baseline: Array | None = None  # for that draw's score function


class DarqnSoft(Network):
    choices: ClassVar[tuple[str, ...]] = (
        "The first two convolutions, which the table omits, are those of dqn-2015.",
        "The authors' LSTM has two biases for each gate, and so 1,024 more parameters. "
        "As there, its weights start within 0.08.",
        "The gradient flows from the attention into the LSTM's earlier state. The authors' code "
        "drops it.",
    )
    recurrent: ClassVar[bool] = True

    body: Chain
    attention: Attention
    lstm: LSTM
    head: Dense

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        keys = children(key, 4)
        convolutions = conv(32, 8, 4), conv(64, 4, 2), conv(256, 3)
        self.body = Chain(image_shape(inputs), keys[0], *convolutions)
        self.attention = Attention(256, 256, 256, keys[1])
        self.lstm = LSTM(256 + inputs.vector, 256, keys[2], uniform(0.08))
        self.head = Dense(256, outputs, keys[3])

    def start(self, batch: int) -> Memory:
        return self.lstm.start(batch)

    def step(self, memory: Memory, features: Features) -> tuple[Memory, Array]:
        memory, glance = self.look(memory, features)
        return memory, glance.values

    def look(self, memory: Memory, features: Features) -> tuple[Memory, Glance]:
        vectors, log_weights = self._survey(memory, features)
        return self._read(memory, features, vectors, jnp.exp(log_weights))

    def _survey(self, memory: Memory, features: Features) -> tuple[Array, Array]:
        maps = self.body(image(features))
        vectors = maps.reshape(len(maps), -1, maps.shape[-1])
        return vectors, self.attention(vectors, memory[0])

    def _read(
        self, memory: Memory, features: Features, vectors: Array, weights: Array
    ) -> tuple[Memory, Glance]:
        context = jnp.concatenate([blend(vectors, weights), features.vector], axis=-1)
        memory, hidden = self.lstm(memory, context)
        return memory, Glance(self.head(hidden), weights.reshape(-1, *self.body.shape[:2]))


class DarqnHard(DarqnSoft):
    choices = (
        *DarqnSoft.choices,
        "Given no key, it looks at the likeliest place, and the attention gets the gradient that "
        "soft weights would, so that any recurrent agent can train it.",
    )

    baseline: Dense

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        keys = children(key)
        super().__init__(inputs, outputs, keys[0])
        self.baseline = Dense(256, 1, keys[1])

    def look(
        self, memory: Memory, features: Features, key: Array | None = None, soft_share: float = 0.0
    ) -> tuple[Memory, Glance]:
        """With a key it draws a place, except that `soft_share` of the rows use soft attention."""
        vectors, log_weights = self._survey(memory, features)
        if key is None:
            weights, log_probability = pick(log_weights), jnp.zeros(len(vectors), jnp.float32)
        else:
            keys = children(key)
            soft = jax.random.bernoulli(philox(keys[0]), soft_share, (len(vectors), 1))
            drawn = jnp.where(soft, 0, pick(log_weights, keys[1]))
            weights = jnp.where(soft, jnp.exp(log_weights), drawn)
            log_probability = (drawn * log_weights).sum(-1)
        memory, glance = self._read(memory, features, vectors, weights)
        baseline = self.baseline(jax.lax.stop_gradient(memory[0]))[:, 0]
        return memory, glance._replace(log_probability=log_probability, baseline=baseline)

    def rehearse(self, features: Features, action: Array, key: Array) -> Any:
        return self.look(self.start(len(action)), features, key)[1]
