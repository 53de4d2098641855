"""Pytrees to and from the named arrays that files hold."""

from typing import Any, TypeVar

import jax
import numpy as np

from rlcanon.core.errors import UsageError
from rlcanon.core.files import Arrays

T = TypeVar("T")


def named(tree: Any) -> Arrays:
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def filled(template: T, arrays: Arrays, holder: object) -> T:
    """The template with each leaf replaced by the array of its name, which must fit.

    A leaf with no rows is a record that grows, and takes any number of them.
    """

    def fill(path: Any, leaf: Any) -> np.ndarray:
        found = arrays.get(_name(path))
        grows = int(leaf.shape[:1] == (0,))
        if found is None or (found.shape[grows:], found.dtype) != (leaf.shape[grows:], leaf.dtype):
            has = "nothing" if found is None else f"{found.dtype}{list(found.shape)}"
            raise UsageError(
                f"{holder} does not fit: {_name(path)} should be {leaf.dtype}{list(leaf.shape)}, "
                f"and the file has {has}. Has the network or the environment changed?"
            )
        return found

    tree = jax.tree.map_with_path(fill, template)
    if unused := arrays.keys() - named(tree).keys():
        raise UsageError(f"{holder} does not fit: there is no place for its {min(unused)}.")
    return tree


def all_finite(tree: Any) -> bool:
    return all(np.isfinite(np.asarray(leaf)).all() for leaf in jax.tree.leaves(tree))


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
