"""All that `act` does, from raw observation to action, as a graph for other runtimes."""

import contextlib
import functools
import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core import keys, trees
from rlcanon.core.actions import Actions, Choices
from rlcanon.core.contracts import Policy
from rlcanon.core.errors import UsageError, missing_extra
from rlcanon.core.observations import Part
from rlcanon.core.records import Obs, select
from rlcanon.core.spec import Spec
from rlcanon.nn.layer import Fixed
from rlcanon.nn.network import Architecture
from rlcanon.policies.kinds import Greedy, layers, with_core
from rlcanon.policies.multitask import Columns
from rlcanon.portable.graph import Graph, Untranslatable
from rlcanon.portable.tracing import translate

if TYPE_CHECKING:
    from rlcanon.policies.trained import TrainedPolicy

_HALF_WORD = 2**16


def to_onnx(trained: "TrainedPolicy") -> tuple[bytes, Graph]:
    with _refusing(trained):
        try:
            from rlcanon.portable import onnx_file
        except ModuleNotFoundError:
            raise missing_extra("Writing an ONNX file", "export") from None
        graph, origin = acting(trained.policy, trained.spec, trained.spec.masked), trained.origin
        about = {"format": "export", "version": 1, "spec": trained.spec.to_json()}
        about |= {"agent": origin.agent, "env": origin.env, "wrappers": origin.wrappers}
        return onnx_file.serialised(graph, {"rlcanon": json.dumps(about)}), graph


def to_torch(trained: "TrainedPolicy") -> Any:
    policy, spec = trained.policy, trained.spec
    with _refusing(trained):
        try:
            from rlcanon.portable.torch_module import TorchPolicy
        except ModuleNotFoundError:
            raise UsageError("to_torch needs PyTorch. Run: pip install torch") from None
        graphs = {"plain": acting(policy, spec, masked=False)}
        if isinstance(spec.actions, Choices):
            graphs["masked"] = acting(policy, spec, masked=True)
        if isinstance(layers(policy)[-1], Greedy | Columns):
            graphs["outputs"] = acting(policy, spec, masked=False, unfinished=True)
    paths = {name: part.path for name, part in _named_parts(spec).items()}
    trainable = [name for name, mark in _weights(_trainable(policy)).items() if mark]
    return TorchPolicy(graphs, paths, _weights(policy), trainable)


def acting(policy: Policy, spec: Spec, masked: bool, unfinished: bool = False) -> Graph:
    """If `unfinished`, it gives the network's outputs in place of the action."""
    graph, spaces = Graph(), spec.observations.space
    weights = [(graph.weight(name, x), x.dtype) for name, x in _weights(policy).items()]
    given: list[Any] = []
    for name, part in _named_parts(spec).items():
        raw = graph.input(name, part.shape, part.find(spaces).dtype)
        given.append((graph.convert(raw, part.dtype), part.dtype))
    if masked:
        given.append((graph.input("mask", (spec.actions.outputs,), bool), bool))
    fresh = jax.eval_shape(lambda: _packed(policy.start(jnp.zeros(1, jnp.int32)), jnp.zeros(1)))
    memory = graph.input("memory", fresh.shape, np.float32)

    def step(*arrays: Array) -> tuple[Array, Array]:
        whole = jax.tree.unflatten(jax.tree.structure(policy), arrays[: len(weights)])
        whole = with_core(whole, _Outputs(layers(whole)[-1])) if unfinished else whole
        *value, row = arrays[len(weights) :]
        mask = value.pop()[None] if masked else None
        start = whole.start(jnp.zeros(1, jnp.int32))
        kept, time = _unpacked(row, start)
        time = time if jax.tree.leaves(start) else jnp.zeros(1, jnp.int32)  # as in `act`
        obs = Obs(tuple(x[None] for x in value), mask, time).encoded(spec)
        key = jnp.asarray(keys.from_seed(0))
        kept, action, extras = whole(select(obs.first, start, kept), obs, key)
        action = jax.tree.leaves(extras)[-1] if unfinished else action
        return action[0], _packed(kept, time + 1)

    action, next_memory = translate(graph, step, *weights, *given, (memory, np.float32))
    # Some policies have no memory, and some keep one only for a GIF to draw.
    remembers = memory.name in graph.needed([action])
    if not remembers:
        del graph.inputs[memory.name]
    if unfinished:
        graph.finish({"outputs": action})
        return graph
    with jax.enable_x64(not _scales_in_float32(spec.actions)):
        member = functools.partial(spec.actions.unpack, xp=jnp)
        (action,) = translate(graph, member, (action, spec.actions.dtype))
    action = graph.cast(action, spec.actions.space.dtype)
    graph.finish({"action": action} | ({"next_memory": next_memory} if remembers else {}))
    return graph


class _Outputs(Policy):
    """Its extras are the network's outputs. The policies around it still get an action."""

    core: Greedy | Columns

    def start(self, slots: Array) -> Any:
        return self.core.start(slots)

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        kept, action, _ = self.core(memory, obs, key)
        return kept, action, self.core.network.step(memory, obs.value)[1]


@contextlib.contextmanager
def _refusing(trained: "TrainedPolicy") -> Iterator[None]:
    opening = f"This policy of {trained.origin.agent} cannot be exported"
    cure = "Run it with rlcanon.load and act."
    for layer in layers(trained.policy):
        if reason := getattr(layer, "unexportable", None):
            raise UsageError(f"{opening}: {reason}. {cure}")
    try:
        yield
    except Untranslatable as reason:
        raise UsageError(f"{opening}: it uses {reason}. {cure}") from None


def _scales_in_float32(actions: Actions) -> bool:
    """Some devices have nothing wider. But it would round a float64 bound, or a large action."""
    if isinstance(actions, Choices):
        return True
    return actions.space.dtype == np.float32 and np.abs([actions.low, actions.high]).max() <= 10


def _named_parts(spec: Spec) -> dict[str, Part]:
    named: dict[str, Part] = {}
    for part in spec.observations.parts:
        name = ".".join(["observation", *map(str, part.path)])
        if named.setdefault(name, part) is not part:
            raise Untranslatable(f"{named[name].name} and {part.name}, which are both {name}")
    return named


def _weights(policy: Any) -> dict[str, np.ndarray]:
    return {f"weights.{name}": array for name, array in trees.named(policy).items()}


def _trainable(tree: Any, within_network: bool = False) -> Any:
    """A flag for each array: those that `parameter_count` counts."""
    kind = Fixed if within_network else Architecture

    def mark(part: Any) -> Any:
        if isinstance(part, Fixed):
            return jax.tree.map(lambda _: False, part)
        return _trainable(part, True) if isinstance(part, kind) else within_network

    return jax.tree.map(mark, tree, is_leaf=lambda part: isinstance(part, kind))


def _packed(memory: Any, time: Array) -> Array:
    """One row of floats. It begins with the time, so a row of zeros is an episode's start."""
    if any(jnp.issubdtype(x.dtype, jax.dtypes.prng_key) for x in jax.tree.leaves(memory)):
        raise Untranslatable("random numbers, whose key is in its memory")
    # A float holds only half of a whole number's bits exactly.
    pieces = [
        piece
        for x in jax.tree.leaves(memory)
        for piece in (jnp.divmod(x, _HALF_WORD) if _is_wide(x) else [x])
    ]
    return jnp.concatenate([x.ravel().astype(jnp.float32) for x in (time, *pieces)])


def _unpacked(row: Array, like: Any) -> tuple[Any, Array]:
    end = 1

    def piece(x: Array) -> Array:
        nonlocal end
        start, end = end, end + math.prod(x.shape)
        return row[start:end].reshape(x.shape).astype(x.dtype)

    memory = jax.tree.map(
        lambda x: piece(x) * _HALF_WORD + piece(x) if _is_wide(x) else piece(x), like
    )
    return memory, row[:1].astype(jnp.int32)


def _is_wide(x: Array) -> bool:
    return jnp.issubdtype(x.dtype, jnp.integer) and x.dtype.itemsize > 2
