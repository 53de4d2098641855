"""Dense layers whose every weight is a Gaussian (Blundell and others, 2015)."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.keys import philox
from rlcanon.nn.dense import Dense
from rlcanon.nn.initialisers import normal
from rlcanon.nn.layer import Layer


class BayesianDense(Layer):
    mean: Dense
    rho: Dense  # each deviation is the softplus of its rho

    def __init__(self, inputs: int, outputs: int, key: Array, deviation: float) -> None:
        self.mean = Dense(inputs, outputs, key, normal(1.0))
        rho = math.log(math.expm1(deviation))
        self.rho = jax.tree.map(lambda mean: jnp.full_like(mean, rho), self.mean)

    @property
    def label(self) -> str:
        return f"Bayesian dense {self.mean.weight.shape[1]}"

    def __call__(self, x: Array, key: Array | None = None) -> Array:
        """With a key, each row meets its own draw of the weights; without, their means."""
        mean = self.mean(x)
        if key is None:
            return mean
        # Drawing the outputs has the distribution of drawing the weights, with far fewer numbers.
        variances = jax.tree.map(lambda rho: jax.nn.softplus(rho) ** 2, self.rho)
        return mean + jnp.sqrt(variances(x**2)) * jax.random.normal(
            philox(key), mean.shape, mean.dtype
        )

    def divergence(self, prior: float) -> Array:
        """The KL divergence of the weights from independent N(0, prior^2)."""

        def of(mean: Array, rho: Array) -> Array:
            ratio = jax.nn.softplus(rho) / prior
            return jnp.sum((ratio**2 + (mean / prior) ** 2 - 1) / 2 - jnp.log(ratio))

        weights, biases = map(of, jax.tree.leaves(self.mean), jax.tree.leaves(self.rho))
        return weights + biases
