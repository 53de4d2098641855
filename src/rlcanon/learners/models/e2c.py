"""Embed to Control (Watter and others, 2015). It reads no reward."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from rlcanon.core import keys
from rlcanon.core.records import Clock, Metrics
from rlcanon.learners.models.modelling import Modelling, Seen
from rlcanon.networks.e2c import E2c, Transition

AUTOENCODER_SHARE = 0.6  # of `decay_steps`, when it is trained separately


class E2C(Modelling):
    def losses(self, model: E2c, seen: Seen, key: Array) -> Metrics:
        # Two frames make one batch, since a layer's cost is mostly that of reading its weights.
        pictures = jnp.concatenate([seen.now, seen.then])
        both = model.posterior(pictures)
        (mean, log_variance), following = (
            jax.tree.map(lambda x, half=half: jnp.split(x, 2)[half], both) for half in (0, 1)
        )
        if log_variance is None:  # a plain autoencoder
            latent, prior = mean, jnp.zeros(len(mean))
        else:
            noise = jax.random.normal(keys.philox(key), mean.shape, mean.dtype)
            latent = mean + jnp.exp(log_variance / 2) * noise
            prior = (mean**2 + jnp.exp(log_variance) - log_variance - 1).sum(-1) / 2

        transition = model.transition(latent)
        logits = model.decode(jnp.concatenate([latent, transition(latent, seen.action)]))
        errors = optax.sigmoid_binary_cross_entropy(logits, pictures)
        reconstruction, prediction = errors.reshape(2, len(mean), -1).sum(-1)
        return {
            "reconstruction": reconstruction,
            "prediction": prediction,
            "consistency": divergence(transition, seen.action, mean, log_variance, *following),
            "prior": prior,
        }

    def fits_dynamics(self, clock: Clock, turn: Array) -> Array:
        return clock.steps >= AUTOENCODER_SHARE * self.decay_steps


def divergence(
    transition: Transition,
    action: Array,
    mean: Array,
    log_variance: Array | None,
    next_mean: Array,
    next_log_variance: Array | None,
) -> Array:
    """KL(N(A m + B u + o, A S A^T) || N(m', S')), where det A = 1 + v . r."""
    miss = (transition(mean, action) - next_mean) ** 2
    if log_variance is None or next_log_variance is None:
        return miss.sum(-1) / 2
    variance = jnp.matvec(transition.a**2, jnp.exp(log_variance))
    stretch = jnp.log(jnp.abs(1 + (transition.v * transition.r).sum(-1)) + 1e-9)
    terms = (variance + miss) * jnp.exp(-next_log_variance) - 1 + next_log_variance - log_variance
    return terms.sum(-1) / 2 - stretch
