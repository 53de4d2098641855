"""Muon (Jordan et al., 2024): a dense layer steps along its momentum, made orthogonal.

The step then moves every direction of the layer equally, however faint in the gradient. All other
weights follow Adam, whose first moment serves as the momentum.
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array

from rlcanon.nn.dense import Dense

_ADAM = optax.scale_by_adam()
_NARROWEST = 8  # a narrower layer is taken for the output
_QUINTIC = (3.4445, -4.775, 2.0315)
_ADAMS_SIZE = 0.2  # the usual root mean square of Adam's direction, so that one rate serves both


def _update(gradient: Any, adam: Any, weights: Any = None) -> tuple[Any, Any]:
    def direction(adams: Any, momentum: Any) -> Any:
        if not isinstance(adams, Dense) or min(adams.weight.shape) < _NARROWEST:
            return adams
        size = _ADAMS_SIZE * max(adams.weight.shape) ** 0.5
        return eqx.tree_at(lambda layer: layer.weight, adams, size * orthogonal(momentum.weight))

    adams, adam = _ADAM.update(gradient, adam)
    steps = jax.tree.map(direction, adams, adam.mu, is_leaf=lambda node: isinstance(node, Dense))
    return steps, adam


MUON = optax.GradientTransformation(_ADAM.init, _update)


def orthogonal(matrix: Array) -> Array:
    """Five Newton-Schulz steps keep the singular vectors, and bring the values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonal(matrix.T).T

    def step(_: Any, x: Array) -> Array:
        (a, b, c), gram = _QUINTIC, x @ x.T
        return a * x + (b * gram + c * gram @ gram) @ x

    return jax.lax.fori_loop(0, 5, step, matrix / (jnp.linalg.norm(matrix) + 1e-12))
