"""Informed exploration (Oh and others, 2015): go where the next frame is least familiar."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core import keys
from rlcanon.core.contracts import Policy
from rlcanon.core.records import Obs
from rlcanon.policies.forecasting import WHITE, Forecaster, Recent
from rlcanon.policies.moves import best_legal, every_move


class Informed(Policy):
    """Replaces the random actions of its inner policy, whose extra marks them."""

    inner: Policy
    forecaster: Forecaster
    ready: Array
    length: int = eqx.field(static=True)  # of the trajectory memory
    threshold: float
    bandwidth: float

    def start(self, slots: Array) -> Any:
        design = self.forecaster.design
        recent = Recent.blank(len(slots), max(self.length, design.context), design.image)
        return self.inner.start(slots), recent

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        inner, action, explores = self.inner(memory[0], obs, key)
        recent, steered = memory[1].including(obs), explores & self.ready

        def steer() -> Array:
            novel = self.least_familiar(recent, obs, keys.child(key, 2))  # inner takes 0 and 1
            return jnp.where(steered[:, None], novel, action)

        return (inner, recent), jax.lax.cond(steered.any(), steer, lambda: action), ()

    def least_familiar(self, recent: Recent, obs: Obs, key: Array) -> Array:
        """Ties go by chance, or an action whose effect shows late would never be tried."""
        design = self.forecaster.design
        moves = jnp.asarray(every_move(design.actions))
        predicted = self.forecaster.outcomes(recent.last(design.context), moves)
        real = np.arange(self.length)[None, ::-1] <= obs.time[:, None]
        remembered = recent.frames[:, -self.length :]
        visits = log_visits(WHITE * predicted, remembered, real, self.threshold, self.bandwidth)
        return best_legal(design.actions, -visits, obs.mask, key)


def log_visits(
    predicted: Array, remembered: Array, real: Array, threshold: float, bandwidth: float
) -> Array:
    """n(a) = sum_i exp(-sum_j min(max((x(a)_j - x_ij)^2 - threshold, 0), 1) / bandwidth).

    Frames are [batch, a or i, ...], from 0 to 255. The logarithm keeps distant ones apart, whose
    kernels would all round to zero.
    """
    predicted, remembered = (x.reshape(*x.shape[:2], -1) for x in (predicted, remembered))
    squares = (predicted[:, :, None] - remembered[:, None]) ** 2
    distances = jnp.clip(squares - threshold, 0, 1).sum(-1)
    return jax.nn.logsumexp(-distances / bandwidth, axis=-1, where=real[:, None])
