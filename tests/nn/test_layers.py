import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from rlcanon.nn import initialisers
from rlcanon.nn.action_transform import ActionTransform
from rlcanon.nn.attention import Attention, MemoryHops, SpatialSoftmax, pick
from rlcanon.nn.batch_norm import BatchNorm
from rlcanon.nn.bayesian import BayesianDense
from rlcanon.nn.lstm import LSTM, SequenceLSTM

KEY = jax.random.key(0)


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=2e-3, atol=2e-5)


def differences(function, at):
    """Central differences, in float64."""
    at = np.asarray(at, float)
    steps = 1e-5 * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(function(at + h) - function(at - h)) / 2e-5 for h in steps], at.shape)


def reference_lstm(weight, bias, xs, first):
    hidden = cell = np.zeros((xs.shape[1], len(bias) // 4))
    outputs = []
    for x, fresh in zip(xs, first[..., None], strict=True):
        hidden, cell = hidden * ~fresh, cell * ~fresh
        i, f, g, o = np.hsplit(np.hstack([x, hidden]) @ weight + bias, 4)
        cell = special.expit(f) * cell + special.expit(i) * np.tanh(g)
        outputs.append(hidden := special.expit(o) * np.tanh(cell))
    return np.array(outputs)


def stepped(lstm, xs, first):
    return jax.lax.scan(lambda memory, x: lstm(memory, x), lstm.start(2), xs)[1]


def unrolled(lstm, xs, first):
    return lstm.unroll(lstm.start(2), xs, first)[1]


@pytest.mark.parametrize(
    ("kind", "run"), [(LSTM, stepped), (SequenceLSTM, stepped), (SequenceLSTM, unrolled)]
)
def test_lstm_agrees_with_numpy_in_value_and_gradient(kind, run):
    def whole(lstm):
        return np.vstack([lstm.gates.weight, *([lstm.feedback] if kind is SequenceLSTM else [])])

    lstm, xs, probe = kind(3, 2, KEY), random(4, 2, 3), random(4, 2, 2, seed=1)
    first = np.zeros((4, 2), bool)
    first[2, 1] = run is unrolled
    weight, bias = whole(lstm), np.asarray(lstm.gates.bias)
    outputs, pull = jax.vjp(jax.jit(lambda lstm, xs: run(lstm, xs, first)), lstm, xs)
    by_lstm, by_xs = pull(probe)

    def loss(weight, bias, xs):
        return np.sum(probe * reference_lstm(weight, bias, xs, first))

    close(outputs, reference_lstm(weight, bias, xs, first))
    close(whole(by_lstm), differences(lambda w: loss(w, bias, xs), weight))
    close(by_lstm.gates.bias, differences(lambda b: loss(weight, b, xs), bias))
    close(by_xs, differences(lambda xs: loss(weight, bias, xs), xs))


def test_batch_norm_agrees_with_numpy_in_value_and_gradient():
    x, scale, shift, probe = (
        3 * random(6, 2) + 1,
        random(2, seed=1),
        random(2),
        random(6, 2, seed=2),
    )
    layer = eqx.tree_at(lambda layer: (layer.scale, layer.shift), BatchNorm(2), (scale, shift))

    def reference(x, scale):
        return (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5) * scale + shift

    y, pull = jax.vjp(jax.jit(lambda layer, x: layer.training(x)[1]), layer, x)
    by_layer, by_x = pull(probe)
    close(y, reference(x, scale))
    close(by_x, differences(lambda x: np.sum(probe * reference(x, scale)), x))
    close(by_layer.scale, differences(lambda s: np.sum(probe * reference(x, s)), scale))
    close(by_layer.shift, probe.sum(0))

    mean, variance = 0.1 * x.mean(0), 0.9 + 0.1 * x.var(0, ddof=1)
    close(jax.jit(lambda: layer.training(x)[0](x))(), (x - mean) / variance**0.5 * scale + shift)


def test_running_statistics_take_no_gradient_and_survive_perturbation_and_constant_input():
    layer, x = BatchNorm(2), random(4, 2)
    gradient = jax.jit(jax.grad(lambda layer: layer(x).sum()))(layer)
    assert not np.any(gradient.mean.held) and not np.any(gradient.log_variance.held)
    assert np.isfinite(jax.tree.map(lambda leaf: leaf - 5, layer)(x)).all()
    still = jax.lax.fori_loop(0, 5000, lambda _, bn: bn.training(jnp.ones((4, 2)))[0], layer)
    close(np.exp(still.log_variance.held) / 1e-5, [1, 1])


def test_spatial_softmax_finds_each_channels_peak():
    maps = np.zeros((1, 3, 5, 2), np.float32)
    maps[0, 0, 4, 0] = maps[0, 2, 1, 1] = 50
    close(jax.jit(SpatialSoftmax())(maps)[0], [[1, -1], [-0.5, 1]])


def test_attention_is_a_softmax_over_places():
    layer, vectors, query = Attention(3, 2, 4, KEY), random(1, 5, 3), random(1, 2)
    hidden = vectors[0] @ layer.places.weight + layer.places.bias + query @ layer.query.weight
    close(
        np.exp(layer(layer.places(vectors), query))[0],
        special.softmax(np.tanh(hidden) @ layer.score.weight)[:, 0],
    )


def test_hard_attention_draws_by_weight_and_without_a_key_takes_the_likeliest():
    log_weights = np.log(np.tile(np.float32([0.2, 0.7, 0.1]), (4000, 1)))
    np.testing.assert_allclose(jax.jit(pick)(log_weights, KEY).mean(0), [0.2, 0.7, 0.1], atol=0.03)
    assert jax.jit(pick)(log_weights)[0].tolist() == [0, 1, 0]


def test_memory_hops_ignore_empty_slots():
    layer = MemoryHops(4, 3, 3, KEY, initialisers.normal(1.0))
    items = np.float32([[1, 0, 1, 0], [0, 2, 0, 1]])
    state = idle = np.full(3, 0.1)
    for _ in range(3):
        weights = special.softmax(items @ layer.keys.weight @ state)
        state = np.tanh(state @ layer.carry.weight + weights @ items @ layer.values.weight)
        idle = np.tanh(idle @ layer.carry.weight)
    padded = np.stack([np.vstack([items, np.zeros((3, 4))]), np.zeros((5, 4))])
    close(jax.jit(lambda x: layer(x))(padded), [state, idle])


def test_bayesian_outputs_are_distributed_as_if_the_weights_were_drawn():
    layer, x = BayesianDense(2, 1, KEY, 0.5), np.tile(np.float32([1, -2]), (20_000, 1))
    drawn = np.asarray(jax.jit(lambda: layer(x, KEY))())
    assert drawn.mean() == pytest.approx(float(layer(x[:1])[0, 0]), abs=0.04)
    assert drawn.std() == pytest.approx(0.5 * np.sqrt(1 + 4 + 1), rel=0.03)

    grid = np.linspace(-9, 9, 20_001)
    prior, means = stats.norm(0, 2).pdf(grid), np.append(layer.mean.weight, layer.mean.bias)
    expected = sum(stats.entropy(stats.norm(mean, 0.5).pdf(grid), prior) for mean in means)
    close(layer.divergence(2.0), expected)


def test_the_action_transform_multiplies_factors():
    layer, code = ActionTransform(3, 2, 4, KEY), random(1, 3)
    matrix = layer.from_code.weight @ np.diag(layer.from_action.weight[1]) @ layer.to_code.weight
    close(layer(code, np.float32([[0, 1]])), code @ matrix)


@pytest.mark.parametrize(
    ("init", "deviation"),
    [
        (initialisers.uniform(0.08), 0.08 / 3**0.5),
        (initialisers.normal(0.2), 0.2),
        (initialisers.caffe_xavier, 200**-0.5),
        (initialisers.glorot, (2 / (200 + 320)) ** 0.5),
        (initialisers.orthogonal, 200**-0.5),
    ],
)
def test_initial_weights_have_their_stated_spread(init, deviation):
    weight, bias = jax.jit(lambda: init(KEY, (2, 2, 50, 80)))()
    assert (weight.shape, bias.shape) == ((2, 2, 50, 80), (80,))
    assert np.std(weight) == pytest.approx(deviation, rel=0.03)
