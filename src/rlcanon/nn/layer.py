"""What layers have in common, and weights that no gradient trains."""

from typing import Any, Generic, TypeVar

import equinox as eqx
import jax
from jax import Array

from rlcanon.core.keys import child

T = TypeVar("T")


class Layer(eqx.Module):
    """One row of `rlcanon describe`. If it returns several arrays, its output is the last."""

    @property
    def label(self) -> str:
        raise NotImplementedError


class Fixed(eqx.Module, Generic[T]):
    """Arrays that are saved and copied with a network, and that no gradient reaches."""

    held: T

    @property
    def value(self) -> T:
        arrays, rest = eqx.partition(self.held, eqx.is_array)
        return eqx.combine(jax.lax.stop_gradient(arrays), rest)


def parameter_count(tree: Any) -> int:
    """The trainable weights, whether they are arrays or only their shapes."""
    leaves = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, Fixed))
    return sum(leaf.size for leaf in leaves if hasattr(leaf, "shape"))


def children(key: Array, count: int = 2) -> list[Array]:
    """A key for each part of a network."""
    return [child(key, index) for index in range(count)]
