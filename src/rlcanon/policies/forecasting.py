"""A predictor of frames as it is used: pictures and actions in, pictures out."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.actions import Choices
from rlcanon.core.features import Features, Inputs
from rlcanon.core.records import Obs, select
from rlcanon.networks.action_conditional import Predictor
from rlcanon.networks.blueprint import Blueprint, whole
from rlcanon.nn.chain import Shape

WHITE = 255
_REACH = 100.0


class Design(eqx.Module):
    """All of a forecaster but its numbers."""

    network: Blueprint = eqx.field(static=True)
    image: Shape = eqx.field(static=True)
    actions: Choices = eqx.field(static=True)
    context: int = eqx.field(static=True)  # the frames that it sees before predicting
    uses_actions: bool = eqx.field(static=True)

    def build(self, key: Array) -> "Forecaster":
        kind: Any = self.network.network
        inputs = Inputs((self.image,)).stacked(self.context if kind.stacks else 1)
        network = self.network.build(inputs, self.actions.outputs, key)
        return Forecaster(network, jnp.zeros(self.image, jnp.float32), jnp.float32(1), self)


class Forecaster(eqx.Module):
    """Frames are [time, batch, height, width, channels] in [0, 1]; actions [time, batch, size]."""

    network: Predictor
    mean: Array
    gain: Array
    design: Design

    def film(self, seen: Array, actions: Array) -> Array:
        """The picture after each action."""
        return jnp.clip(self.rollout(seen, actions), 0, 1)

    def rollout(self, seen: Array, actions: Array) -> Array:
        """Each prediction is fed back as the next input, with its gradient.

        The network comes to rely on its own overshoots, so they are kept, short of overflowing.
        """

        def step(now: tuple[Any, Array], action: Array) -> tuple[tuple[Any, Array], Array]:
            memory, code = self._encode(*now)
            frame = jnp.clip(self._decode(code, action), -_REACH, _REACH)
            shown = jnp.concatenate([now[1][..., frame.shape[-1] :], frame], axis=-1)
            return (memory, shown), frame

        return jax.lax.scan(step, self._watch(seen), actions)[1]

    def outcomes(self, seen: Array, actions: Array) -> Array:
        """The next frame after each of the actions [choice, size], as [batch, choice, ...]."""
        code, count = self._encode(*self._watch(seen))[1], len(actions)
        frames = self._decode(code.repeat(count, 0), jnp.tile(actions, (len(code), 1)))
        return jnp.clip(frames, 0, 1).reshape(len(code), count, *frames.shape[1:])

    def _watch(self, seen: Array) -> tuple[Any, Array]:
        """The encoder's memory, and what it is to be shown next."""
        network = whole(self.network)
        memory = network.start(seen.shape[1])
        if network.stacks:
            return memory, jnp.concatenate(list(seen), axis=-1)
        memory = jax.lax.scan(lambda *now: (self._encode(*now)[0], ()), memory, seen[:-1])[0]
        return memory, seen[-1]

    def _encode(self, memory: Any, shown: Array) -> tuple[Any, Array]:
        mean = jnp.tile(self.mean, (1, 1, shown.shape[-1] // self.mean.shape[-1]))
        centred = (shown - mean[None]) * self.gain
        return whole(self.network).encode(memory, Features((centred,), jnp.zeros((len(shown), 0))))

    def _decode(self, code: Array, action: Array) -> Array:
        actions = self.design.actions
        indices = action * self.design.uses_actions + actions.offsets[None]
        one_hot = jax.nn.one_hot(indices, actions.outputs, dtype=jnp.float32).sum(-2)
        return whole(self.network).predict(code, one_hot) / self.gain + self.mean[None]


class Recent(NamedTuple):
    """An episode's last frames as bytes, [batch, oldest to newest, ...].

    Its first frame stands in for those before it.
    """

    frames: Array

    @classmethod
    def blank(cls, batch: int, length: int, image: Shape) -> "Recent":
        return cls(jnp.zeros((batch, length, *image), jnp.uint8))

    def including(self, obs: Obs) -> "Recent":
        frame = jnp.round(jnp.clip(obs.value.images[0], 0, 1) * WHITE).astype(jnp.uint8)[:, None]
        earlier = self.frames[:, 1:]
        earlier = select(obs.first, jnp.broadcast_to(frame, earlier.shape), earlier)
        return Recent(jnp.concatenate([earlier, frame], axis=1))

    def last(self, count: int) -> Array:
        """As a forecaster takes them."""
        return self.frames[:, -count:].swapaxes(0, 1) / jnp.float32(WHITE)
