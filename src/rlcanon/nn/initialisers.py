"""The papers' initial weights. Each gives a weight of the shape, outputs last, and its bias."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.keys import philox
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
        values = jax.random.normal(philox(key), (math.prod(shape[:-1]) + 1, shape[-1]), jnp.float32)
        return deviation * values[:-1].reshape(shape), deviation * values[-1]

    return init


def zero_bias(init: Init) -> Init:
    return lambda key, shape: (init(key, shape)[0], jnp.zeros(shape[-1], jnp.float32))


def caffe_xavier(key: Array, shape: Shape) -> tuple[Array, Array]:
    """Caffe's form of Xavier initialisation, which counts the fan-in alone."""
    return zero_bias(uniform(math.sqrt(3 / math.prod(shape[:-1]))))(key, shape)


def he(key: Array, shape: Shape) -> tuple[Array, Array]:
    """Keeps the size of what passes through a ReLU (He and others, 2015)."""
    return zero_bias(uniform(math.sqrt(6 / math.prod(shape[:-1]))))(key, shape)


def glorot(key: Array, shape: Shape) -> tuple[Array, Array]:
    fans = math.prod(shape[:-2]) * sum(shape[-2:])
    return zero_bias(uniform(math.sqrt(6 / fans)))(key, shape)


def small_glorot(key: Array, shape: Shape) -> tuple[Array, Array]:
    weight, bias = glorot(key, shape)
    return 0.1 * weight, bias


def orthogonal(key: Array, shape: Shape) -> tuple[Array, Array]:
    weight = jax.nn.initializers.orthogonal()(philox(key), shape, jnp.float32)
    return weight, jnp.zeros(shape[-1], jnp.float32)


def zeros(key: Array, shape: Shape) -> tuple[Array, Array]:
    return jnp.zeros(shape, jnp.float32), jnp.zeros(shape[-1], jnp.float32)
