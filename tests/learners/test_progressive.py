"""A column's equation, and what each kind of transfer trains. Whole runs are in test_transfer."""

import dataclasses

import jax
import numpy as np
import pytest
from assembled import learner_of, once
from helpers import same
from rounds import KEY, column, seen

from rlcanon.core.features import Inputs
from rlcanon.core.records import Clock
from rlcanon.networks.progressive import Columns

INPUTS = Inputs(vector=1)
SEEN = np.linspace(-2, 2, 6, dtype="f")[:, None]


def with_columns(count, hidden):
    def build():
        network = Columns(INPUTS, 1, KEY, hidden)
        for _ in range(count - 1):
            network = network.grown(INPUTS, 1, KEY)
        return network

    luck = np.random.default_rng(0)
    return jax.tree.map(lambda x: luck.normal(size=x.shape).astype("f"), jax.eval_shape(build))


def test_each_layer_hears_the_layer_below_it_in_every_earlier_column():
    network, columns = with_columns(3, (4, 5)), []
    for own in network.columns:
        layers = [SEEN]
        for depth, layer in enumerate(own.layers):
            weight, bias = jax.tree.leaves(layer)
            total = layers[-1] @ weight + bias
            if columns and depth:
                alphas, v, v_bias, u = jax.tree.leaves(own.adapters[depth - 1])
                below = np.hstack([a * h[depth] for a, h in zip(alphas, columns, strict=True)])
                total += np.maximum(below @ v + v_bias, 0) @ u
            layers.append(total if depth == 2 else np.maximum(total, 0))
        columns.append(layers)
    heads = once(lambda network: network.heads((), seen(SEEN).value)[1], network)
    np.testing.assert_allclose(np.c_[heads.outputs, heads.value], columns[-1][-1], 1e-4, 1e-4)


def before_and_after(source, transfer):
    """The columns of the policy, around one update."""
    learner = learner_of("progressive", lateral_scale=0.5)
    learner = dataclasses.replace(learner, source=source, transfer=transfer)
    steps = column(np.arange(6), action=SEEN[:, None], obs=seen(SEEN[:, None]))

    def update():
        state = learner.init(KEY)
        after = learner.update(state, steps, Clock(0, False), KEY)[0]
        return [learner.policy(each).network.columns for each in (state, after)]

    return once(update)


def test_a_new_column_learns_beside_a_frozen_one():
    source = with_columns(1, (8,))
    before, after = before_and_after(source, "column")
    assert len(after) == 2
    assert same(after[0].layers, source.column.layers)
    pairs = zip(
        *(jax.tree.leaves((c[1].layers, c[1].adapters)) for c in (before, after)), strict=True
    )
    assert not any(np.array_equal(*pair) for pair in pairs)


def test_a_new_head_learns_with_its_adapter_and_nothing_else_does():
    source = with_columns(2, (8, 8))
    (_, old), (_, new) = before_and_after(source, "head")
    assert old.adapters[-1].scales == pytest.approx(0.5)
    kept = source.column
    assert same((new.layers[:-1], new.adapters[:-1]), (kept.layers[:-1], kept.adapters[:-1]))
    assert not same(new.layers[-1], old.layers[-1])
    assert not same(new.adapters[-1], old.adapters[-1])
