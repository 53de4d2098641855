"""What gradient learners share."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import optax
from jax import Array

from rlcanon.maths.weights import Weights

T = TypeVar("T")

ADAM = optax.scale_by_adam()


class Trainee(NamedTuple, Generic[T]):
    """Weights, with Adam's statistics for them."""

    weights: Weights[T]
    adam: Any

    @staticmethod
    def of(tree: T) -> "Trainee[T]":
        weights = Weights.of(tree)
        return Trainee(weights, ADAM.init(weights.vector))

    @property
    def tree(self) -> T:
        return self.weights.tree

    def follow(self, gradient: Array, rate: float | Array) -> "Trainee[T]":
        """One step against the gradient."""
        direction, adam = ADAM.update(gradient, self.adam)
        return Trainee(self.weights.at(self.weights.vector - rate * direction), adam)

    def minimise(self, loss: Callable[[T], Array], rate: float) -> tuple["Trainee[T]", Array]:
        value, gradient = jax.value_and_grad(loss)(self.tree)
        return self.follow(Weights.of(gradient).vector, rate), value


def minibatches(batch: T, count: int) -> T:
    """Splits arrays of independent rows, [time, batch], into [count, rows]."""
    return jax.tree.map(
        lambda x: x.reshape(count, x.shape[0] * x.shape[1] // count, *x.shape[2:]), batch
    )


def row(tree: T, index: int) -> T:
    return jax.tree.map(lambda x: x[index], tree)
