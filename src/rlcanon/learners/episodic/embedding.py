"""Fits an embedding to random play. It is frozen afterwards, or the stored keys would go stale."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core import keys
from rlcanon.core.compiling import compiled
from rlcanon.core.features import Features, decode, encode
from rlcanon.core.observations import Observations
from rlcanon.core.records import Step
from rlcanon.learners.optimising import descend, descent_rule
from rlcanon.networks.forms import image
from rlcanon.networks.mfec import MfecVae
from rlcanon.nn.network import as_rows
from rlcanon.policies.episodic import Embedder


class Standardising(eqx.Module):
    """Standardises measurements, so that each counts alike in a distance."""

    shaper: Any  # the usual normaliser, which here sees the warm-up alone

    def init(self, embedder: Embedder, key: Array) -> Any:
        return self.shaper.init(key)

    def update(
        self, embedder: Embedder, state: Any, batch: Step, turn: int, key: Array
    ) -> tuple[Embedder, Any, Any]:
        state, scale = _scale(self.shaper, state, batch, key)
        return Embedder(embedder.network, scale.mean, scale.deviation), state, 0.0

    def finish(self, state: Any) -> Any:
        return state


def _scaled(shaper: Any, state: Any, batch: Step, key: Array) -> tuple[Any, Any]:
    state = shaper.update(state, batch, key)
    return state, shaper.wrap(state, None)


class Rehearsal(NamedTuple):
    frames: tuple[Any, ...]  # packed; there are none before the warm-up or after it
    optimiser: Any


class Autoencoding(eqx.Module):
    """Trains a variational autoencoder on the latest frames, while they are being gathered."""

    observations: Observations = eqx.field(static=True)
    replay_size: int = eqx.field(static=True)
    batch_size: int = eqx.field(static=True)
    optimiser: str = eqx.field(static=True)
    learning_rate: float
    updates_per_step: float

    def init(self, embedder: Embedder, key: Array) -> Rehearsal:
        return Rehearsal(self._frames(0), descent_rule(self.optimiser, 1).init(embedder.network))

    def update(
        self, embedder: Embedder, state: Rehearsal, batch: Step, turn: int, key: Array
    ) -> tuple[Embedder, Rehearsal, Any]:
        seen = as_rows(batch.obs.value)
        before, after = (len(seen.vector) * rounds for rounds in (turn, turn + 1))
        frames = state.frames if turn else self._frames(self.replay_size)
        state = state._replace(frames=_keep(self, frames, seen, before % self.replay_size))
        rate = float(self.updates_per_step)
        updates = round(after * rate) - round(before * rate)
        network, optimiser, loss = _rehearse(
            self, embedder.network, state, min(after, self.replay_size), updates, key
        )
        embedder = Embedder(network, embedder.mean, embedder.deviation)
        return embedder, state._replace(optimiser=optimiser), loss

    def finish(self, state: Rehearsal) -> Rehearsal:
        return state._replace(frames=self._frames(0))

    def _frames(self, count: int) -> tuple[np.ndarray, ...]:
        return tuple(np.zeros((count, *part.shape), part.dtype) for part in self.observations.parts)


def negative_elbo(vae: MfecVae, frames: Features, key: Array) -> Array:
    """-log p(x | z) for one z from q(z | x), plus KL(q(z | x) || N(0, I)). A mean over frames."""
    mean, log_deviation = jnp.split(vae(frames), 2, axis=-1)
    noise = jax.random.normal(keys.philox(key), mean.shape, jnp.float32)
    decoded = vae.decode(mean + jnp.exp(log_deviation) * noise)
    surprise = -jax.scipy.stats.norm.logpdf(image(frames), *decoded).sum()
    divergence = ((mean**2 + jnp.exp(2 * log_deviation) - 1) / 2 - log_deviation).sum()
    return (surprise + divergence) / len(mean)


def _kept(own: Autoencoding, frames: tuple[Any, ...], seen: Features, cursor: Any) -> Any:
    latest = jax.tree.map(lambda rows: rows[-own.replay_size :], seen)
    rows = (cursor + jnp.arange(len(latest.vector))) % own.replay_size
    return jax.tree.map(
        lambda old, new: old.at[rows].set(new), frames, decode(own.observations, latest)
    )


def _rehearsed(
    own: Autoencoding, vae: Any, state: Rehearsal, filled: Any, updates: Any, key: Array
) -> tuple[Any, Any, Array]:
    def update(turn: Array, now: tuple[Any, Any, Array]) -> tuple[Any, Any, Array]:
        vae, optimiser, total = now
        draw_key, noise_key = keys.child(keys.child(key, turn), np.arange(2))
        rows = jax.random.randint(keys.philox(draw_key), (own.batch_size,), 0, filled)
        batch = encode(own.observations, tuple(part[rows] for part in state.frames), rows.shape)
        loss, gradient = jax.value_and_grad(negative_elbo)(vae, batch, noise_key)
        rule, rate = descent_rule(own.optimiser, 1), jnp.float32(own.learning_rate)
        return *descend(rule, vae, optimiser, gradient, rate), total + loss / updates

    return jax.lax.fori_loop(0, updates, update, (vae, state.optimiser, jnp.float32(0)))


_scale, _rehearse = compiled(_scaled), compiled(_rehearsed)
_keep = compiled(_kept, donate_argnums=1)
