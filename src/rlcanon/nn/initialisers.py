"""The papers' initial weights. Each gives a weight of the shape, outputs last, and its bias."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.nn.dense import Init, fan_in_uniform

Shape = tuple[int, ...]


def uniform(bound: float) -> Init:
    """Weights and biases within the bound."""

    def init(key: Array, shape: Shape) -> tuple[Array, Array]:
        weight, bias = fan_in_uniform(key, shape)
        scale = bound * math.sqrt(math.prod(shape[:-1]))
        return scale * weight, scale * bias

    return init


def normal(deviation: float) -> Init:
    """Weights and biases from a Gaussian."""

    def init(key: Array, shape: Shape) -> tuple[Array, Array]:
        values = jax.random.normal(key, (math.prod(shape[:-1]) + 1, shape[-1]), jnp.float32)
        return deviation * values[:-1].reshape(shape), deviation * values[-1]

    return init


def zero_bias(weights: jax.nn.initializers.Initializer) -> Init:
    return lambda key, shape: (weights(key, shape, jnp.float32), jnp.zeros(shape[-1], jnp.float32))


def glorot(scale: float = 1.0) -> Init:
    return zero_bias(jax.nn.initializers.variance_scaling(scale**2, "fan_avg", "uniform"))


zeros = zero_bias(jax.nn.initializers.zeros)
orthogonal = zero_bias(jax.nn.initializers.orthogonal())
caffe_xavier = zero_bias(jax.nn.initializers.lecun_uniform())  # Caffe's counts the fan-in alone
