"""Progressive networks (Rusu and others, 2016): a column for each task, the earlier ones frozen."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import equinox as eqx
from jax import Array

from rlcanon.core.features import Features, Inputs
from rlcanon.maths.scaling import Scaling
from rlcanon.networks.actor_critic import ActorCritic, Heads
from rlcanon.networks.cnn import convolutions_for
from rlcanon.networks.forms import entering, image_shape
from rlcanon.nn.adapter import Adapter
from rlcanon.nn.chain import Chain, Link, conv, dense, join, require_room
from rlcanon.nn.convolution import Window
from rlcanon.nn.dense import ACTIVATIONS
from rlcanon.nn.layer import Fixed, children

SCALE = 0.1  # of the earlier columns, at first; the paper draws it from 1, 0.1 and 0.01


class Plan(eqx.Module):
    """What every column of a network has."""

    convolutions: tuple[tuple[int, Window], ...] = eqx.field(static=True)
    hidden: tuple[int, ...] = eqx.field(static=True)
    activation: str = eqx.field(static=True)

    def links(self, outputs: int, bias: bool) -> list[Link]:
        """With no activations, which follow the lateral input. The last output is the value."""
        convolutions = [conv(n, *window, then=None, bias=bias) for n, window in self.convolutions]
        return [*convolutions, *(dense(n, None, bias=bias) for n in (*self.hidden, outputs + 1))]


class Column(eqx.Module):
    layers: tuple[Chain, ...]
    adapters: tuple[Adapter, ...]  # into each layer but the first
    plan: Plan
    scaling: Fixed[Scaling] | None

    def __init__(
        self, plan: Plan, inputs: Inputs, outputs: int, key: Array, earlier: int, scale: float
    ) -> None:
        links, seen = plan.links(outputs, bias=True), len(plan.convolutions)
        keys, layers = iter(children(key, 2 * len(links))), []
        shape = image_shape(inputs) if seen else (inputs.size,)
        if seen:
            require_room(shape, links)
        for depth, link in enumerate(links):
            joining = [join(inputs.vector)] if 0 < seen == depth else []
            layers.append(Chain(shape, next(keys), *joining, link))
            shape = layers[-1].shape
        laterals = zip(layers, plan.links(outputs, bias=False)[1:] if earlier else (), strict=False)
        self.layers, self.plan, self.scaling = tuple(layers), plan, None
        self.adapters = tuple(
            Adapter(earlier, below.shape, onward, next(keys), scale) for below, onward in laterals
        )

    def on_body_of(self, other: "Column") -> Self:
        """Keeps only its own output layer, and the adapter into that."""
        layers = *other.layers[:-1], self.layers[-1]
        adapters = *other.adapters[:-1], *self.adapters[-1:]
        return eqx.tree_at(lambda c: (c.layers, c.adapters), self, (layers, adapters))

    def activations(self, features: Features, earlier: Sequence[list[Array]]) -> list[Array]:
        """What each layer gives, from what each layer of the earlier columns gave."""
        features = self.scaling.value(features) if self.scaling else features
        x, own = entering(self.layers[0], features)[0], list[Array]()
        for depth, layer in enumerate(self.layers):
            x = layer(x, features.vector)
            if earlier and depth:
                x += self.adapters[depth - 1]([column[depth - 1] for column in earlier])
            own.append(
                x := x if depth + 1 == len(self.layers) else ACTIVATIONS[self.plan.activation](x)
            )
        return own


class Progressive(ActorCritic):
    """The newest column acts."""

    choices: ClassVar[tuple[str, ...]] = (
        "The 3x4 kernel is the paper's own. Its input is taken as 84x84x4, with no padding.",
        "A ReLU follows each hidden layer. The last layer's final output is the value.",
    )

    earlier: Fixed[tuple[Column, ...]]
    column: Column

    def __init__(self, inputs: Inputs, outputs: int, key: Array, columns: int = 1) -> None:
        windows = Window.of(8, 4, 0), Window.of(4, 2, 0), Window.of((3, 4), 1, 0)
        plan = Plan(tuple((12, window) for window in windows), (256,), "relu")
        keys = children(key, columns)
        *earlier, self.column = (
            Column(plan, inputs, outputs, keys[n], n, SCALE) for n in range(columns)
        )
        self.earlier = Fixed(tuple(earlier))

    @property
    def columns(self) -> tuple[Column, ...]:
        return *self.earlier.held, self.column

    def grown(self, inputs: Inputs, outputs: int, key: Array, scale: float = SCALE) -> Self:
        """With every column frozen, and a new one for the next task."""
        new = Column(self.column.plan, inputs, outputs, key, len(self.columns), scale)
        return self._of(*self.columns, new)

    def retuned(self, inputs: Inputs, outputs: int, key: Array, scale: float = SCALE) -> Self:
        """With new output layers on its last column, which is to be trained again."""
        old = self.column
        new = Column(old.plan, inputs, outputs, key, len(self.earlier.held), scale)
        return self.with_newest(new.on_body_of(old))

    def untrained(self, inputs: Inputs, key: Any) -> Self:
        columns = []
        for index, old in enumerate(self.columns):
            new = Column(
                old.plan,
                inputs,
                old.layers[-1].size - 1,
                children(key, index + 1)[-1],
                index,
                SCALE,
            )
            columns.append(
                eqx.tree_at(lambda c: (c.layers, c.adapters), old, (new.layers, new.adapters))
            )
        return self._of(*columns)

    def with_newest(self, column: Column) -> Self:
        return self._of(*self.earlier.held, column)

    def up_to(self, task: int) -> Self:
        return self._of(*self.columns[: task + 1])

    def scaled(self, scaling: Scaling) -> Self:
        """The newest column sees observations through this."""
        return eqx.tree_at(
            lambda n: n.column.scaling, self, Fixed(scaling), is_leaf=lambda x: x is None
        )

    def heads(self, memory: Any, features: Features, task: int = -1) -> tuple[Any, Heads]:
        """`task` chooses an earlier column, which acts as it did when it was frozen."""
        activations: list[list[Array]] = []
        for column in (*self.earlier.value, self.column):
            activations.append(column.activations(features, activations))
        last = activations[task][-1]
        return memory, Heads(last[:, :-1], last[:, -1])

    def _of(self, *columns: Column) -> Self:
        return eqx.tree_at(
            lambda n: (n.earlier, n.column), self, (Fixed(columns[:-1]), columns[-1])
        )


class Columns(Progressive):
    choices = (
        "It is a progressive network for any observation: the convolutions of cnn-lstm if there "
        "are pixels, then the hidden layers.",
    )

    def __init__(
        self,
        inputs: Inputs,
        outputs: int,
        key: Array,
        hidden: tuple[int, ...] = (64, 64),
        activation: str = "relu",
    ) -> None:
        convolutions = (
            convolutions_for(image_shape(inputs), light=True) if inputs.has_pixels else []
        )
        plan = Plan(tuple(convolutions), hidden, activation)
        self.earlier, self.column = Fixed(()), Column(plan, inputs, outputs, key, 0, SCALE)


class ProgressiveTwoColumns(Progressive):
    choices = (
        *Progressive.choices,
        "The table omits the lateral adapters, which are the method. Each scales the earlier "
        "columns (by 0.1 at first), projects them to one column's width, and feeds the next layer.",
        "Built by name, the frozen column is random, as in the paper's control. `grown` adds a "
        "column to a trained network.",
    )

    def __init__(self, inputs: Inputs, outputs: int, key: Array) -> None:
        super().__init__(inputs, outputs, key, columns=2)
