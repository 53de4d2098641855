"""A network's layers, shapes, arithmetic and wiring, read from a trace. No weight is allocated."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.extend import core

from rlcanon.core.features import Features, Inputs
from rlcanon.nn.chain import Chain, Shape
from rlcanon.nn.correlation import CORRELATION
from rlcanon.nn.dense import Dense
from rlcanon.nn.layer import Fixed, Layer, parameter_count
from rlcanon.nn.network import Architecture

_BATCH = 1013  # a prime, so that the batch axis is known wherever it ends up
_MARK = "layer:"


@dataclass(frozen=True)
class Part:
    """A layer, or a weight that belongs to none. Shapes and arithmetic are for one sample."""

    name: str  # the path of its weights in a saved file
    kind: str
    output_shape: Shape
    parameters: int
    multiply_adds: int = 0
    sources: tuple[str, ...] = ()  # the inputs and layers that feed it


@dataclass(frozen=True)
class Anatomy:
    inputs: dict[str, Shape]  # those that are read
    layers: tuple[Part, ...]
    parameters: int
    fixed: int  # numbers that are stored and not trained
    multiply_adds: int


def dissect(build: Callable[[Array], Architecture], inputs: Inputs, outputs: int) -> Anatomy:
    network = eqx.filter_eval_shape(lambda: build(jax.random.key(0)))
    weights, rest = eqx.partition(network, lambda leaf: isinstance(leaf, jax.ShapeDtypeStruct))
    shapes: dict[str, Shape] = {}

    def rehearse(features: Features, action: Array, weights: Architecture) -> Any:
        probed = jax.tree.map_with_path(
            lambda path, node: _Probe(node, _name(path), shapes) if _is_layer(node) else node,
            eqx.combine(weights, rest),
            is_leaf=_is_layer,
        )
        return probed.rehearse(features, action, jax.random.key(0))

    given = jax.eval_shape(lambda: (inputs.zeros(_BATCH), jnp.zeros((_BATCH, outputs), "float32")))
    jaxpr = jax.make_jaxpr(rehearse)(*given, weights).jaxpr
    images = [f"image {n + 1}" for n in range(len(inputs.images))]
    names = [*(["image"] if len(images) == 1 else images), "vector", "action"]
    sizes = dict(zip(names, [*inputs.images, (inputs.vector,), (outputs,)], strict=True))
    sources, arithmetic, read = _wiring(jaxpr, sizes)

    parts = {}
    for path, node in jax.tree.leaves_with_path(network, is_leaf=_is_layer):
        name, lineage = _name(path), _lineage(network, path)
        if _is_layer(node) or isinstance(node, jax.ShapeDtypeStruct):
            fixed = parameter_count(node) and any(isinstance(part, Fixed) for part in lineage)
            notes = [_label(node), _activation(lineage, path), "fixed" if fixed else None]
            parts[name] = Part(
                name,
                ", ".join(filter(None, notes)),
                shapes.get(name, getattr(node, "shape", ())[-1:]),
                0 if fixed else parameter_count(node),
                arithmetic.get(name, 0),
                sources.get(name, ()),
            )
    layers = tuple(parts[name] for name in dict.fromkeys([*sources, *parts]))
    stored = sum(leaf.size for leaf in jax.tree.leaves(weights))
    return Anatomy(
        {name: shape for name, shape in sizes.items() if name in read},
        layers,
        parameter_count(weights),
        stored - parameter_count(weights),
        _multiply_adds(jaxpr) // _BATCH,
    )


class _Probe:
    """Stands in for a layer, and makes each call one named equation of the trace."""

    def __init__(self, layer: Any, name: str, shapes: dict[str, Shape]) -> None:
        self._layer, self._name, self._shapes = layer, name, shapes

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that isinstance sees the layer
        return type(self._layer)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._layer, attribute)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        def call() -> Any:
            return self._layer(*arguments, **keywords)

        call.__name__ = _MARK + self._name
        result = jax.jit(call)()
        shape = jax.tree.leaves(result)[-1].shape
        self._shapes.setdefault(self._name, shape[1:] if shape[:1] == (_BATCH,) else shape)
        return result


def _wiring(
    jaxpr: core.Jaxpr, inputs: dict[str, Shape]
) -> tuple[dict[str, tuple[str, ...]], dict[str, int], set[str]]:
    """Each layer's sources and arithmetic, in the order of running, and all that is read."""
    origins: dict[core.Var, tuple[str, ...]] = {
        variable: (name,)
        for variable, name in zip(jaxpr.invars, inputs, strict=False)
        if math.prod(inputs[name])
    }

    def behind(atoms: Any) -> tuple[str, ...]:
        found = (origins.get(atom, ()) for atom in atoms if isinstance(atom, core.Var))
        return tuple(dict.fromkeys(name for names in found for name in names))

    sources: dict[str, tuple[str, ...]] = {}
    arithmetic: dict[str, int] = {}
    read: set[str] = set()
    for equation in jaxpr.eqns:
        names, called = behind(equation.invars), str(equation.params.get("name"))
        read.update(names)
        if called.startswith(_MARK):
            name = called.removeprefix(_MARK)
            sources.setdefault(name, names)
            arithmetic[name] = arithmetic.get(name, 0) + _cost(equation) // _BATCH
            names = (name,)
        origins |= dict.fromkeys(equation.outvars, names)
    return sources, arithmetic, read


def _multiply_adds(jaxpr: core.Jaxpr) -> int:
    return sum(map(_cost, jaxpr.eqns))


def _cost(equation: Any) -> int:
    """Counts matrix products and convolutions, which are nearly all of the arithmetic."""
    options, operands = equation.params, [atom.aval for atom in equation.invars]
    if equation.primitive is CORRELATION:
        known = [*operands, equation.outvars[0].aval]
        kernel, maps = {"images": known[:2], "maps": known[1:]}[options["wanted"]]
        return maps.size * math.prod(kernel.shape[:3])
    if equation.primitive is jax.lax.conv_general_dilated_p:
        # A transposed convolution lays its kernel once for each input, not for each output.
        axes, made = options["dimension_numbers"], equation.outvars[0].aval
        spreads = made.shape[1] > operands[0].shape[1] and max(map(max, options["padding"])) > 0
        maps, axis = (operands[0], axes.rhs_spec[1]) if spreads else (made, axes.rhs_spec[0])
        return maps.size * operands[1].size // operands[1].shape[axis]
    if equation.primitive is jax.lax.dot_general_p:
        (contracted, _), _ = options["dimension_numbers"]
        return equation.outvars[0].aval.size * math.prod(operands[0].shape[i] for i in contracted)
    return options.get("length", 1) * sum(map(_multiply_adds, core.jaxprs_in_params(options)))


def _is_layer(node: Any) -> bool:
    """One of ours, or a callable module of the user's that holds no other."""
    if isinstance(node, Layer | Dense):
        return True
    if not (isinstance(node, eqx.Module) and callable(node)) or isinstance(
        node, Architecture | Chain
    ):
        return False
    fields = [getattr(node, field.name) for field in dataclasses.fields(node)]
    inside = jax.tree.leaves(fields, is_leaf=lambda field: isinstance(field, eqx.Module))
    return not any(isinstance(field, eqx.Module) for field in inside)


def _label(node: Any) -> str:
    if isinstance(node, Dense):
        return f"dense {node.weight.shape[1]}"
    if isinstance(node, jax.ShapeDtypeStruct):
        return "weights"
    return node.label if isinstance(node, Layer) else type(node).__name__


def _activation(lineage: list[Any], path: Any) -> str | None:
    """Of a layer in a module's `layers`, if that module names what follows them."""
    holder = lineage[-2] if len(lineage) > 1 else None
    if isinstance(holder, Chain):
        return holder.activations[path[-1].idx]
    between = getattr(holder, "activation", None)
    in_layers = isinstance(between, str) and lineage[-1] is getattr(holder, "layers", None)
    return between if in_layers and path[-1].idx < len(lineage[-1]) - 1 else None


def _lineage(root: Any, path: Any) -> list[Any]:
    """What holds the node at this path, outermost first."""
    holders = [root]
    for step in path[:-1]:
        if isinstance(step, jax.tree_util.GetAttrKey):
            holders.append(getattr(holders[-1], step.name))
        else:
            holders.append(holders[-1][step.idx if hasattr(step, "idx") else step.key])
    return holders


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
