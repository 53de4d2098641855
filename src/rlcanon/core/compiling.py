"""Compiled programs that are cheap to call and are kept between processes."""

import functools
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, NamedTuple, ParamSpec, Protocol, TypeVar, cast

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", covariant=True)

# A program that runs once is not worth optimising.
RUN_ONCE = {"xla_backend_optimization_level": 0}
if jax.__version_info__ < (0, 11):
    RUN_ONCE["xla_cpu_use_fusion_emitters"] = False  # the older emitters compile in half the time


class Program(Protocol[P, R]):
    __wrapped__: Any
    lower: Any

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def compiled(function: Callable[P, T], **options: Any) -> Program[P, T]:
    """`jax.jit`, with the function's own signature."""
    return cast(Program[P, T], jax.jit(function, **options))


@jax.tree_util.register_static
class Static(Generic[T]):
    """Carries a value that is not an array through compiled code, compared by identity."""

    def __init__(self, value: T) -> None:
        self.value = value


_shared = functools.lru_cache(1024)(Static)


class Flat(NamedTuple, Generic[T]):
    """A pytree taken apart once, because walking modules in Python costs more than a small step."""

    leaves: list[Any]
    structure: Static

    @staticmethod
    def of(tree: T) -> "Flat[T]":
        leaves, structure = jax.tree.flatten(tree)
        return Flat(leaves, _shared(structure))

    @property
    def tree(self) -> T:
        return self.structure.value.unflatten(self.leaves)


def size_in_bytes(tree: Any) -> int:
    """Counts arrays and their abstract shapes alike."""
    return sum(leaf.size * np.dtype(leaf.dtype).itemsize for leaf in jax.tree.leaves(tree))


@functools.cache
def prepare_jax() -> None:
    """Called at first use, never on import. What the user has set up is left alone."""
    if "JAX_CPU_ENABLE_ASYNC_DISPATCH" not in os.environ:
        # Handing a small program to another thread takes longer than running it.
        jax.config.update("jax_cpu_enable_async_dispatch", False)
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rlcanon"
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    compilation_cache.reset_cache()
    warnings.showwarning = functools.partial(_mend_cache, folder, warnings.showwarning)


def _mend_cache(folder: Path, show: Callable[..., None], message: Any, *args: Any) -> None:
    """JAX never replaces an entry that a killed process left half written; it only warns."""
    pattern = r"Error (?:reading|writing) persistent compilation cache entry for '(\w+)'"
    if damaged := re.match(pattern, str(message)):
        for entry in folder.glob(f"{damaged[1]}-*"):
            entry.unlink(missing_ok=True)
    else:
        show(message, *args)
