import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import signal

from rlcanon.nn import correlation
from rlcanon.nn.convolution import Conv, MaxPool, TransposedConv, Upsample, Window
from rlcanon.nn.correlation import correlate

KEY = jax.random.key(0)
CASES = {
    "stride divides the kernel": ((12, 12), Window.of(4, 2)),
    "it does not, and pixels are left over": ((12, 10), Window.of(3, 2)),
    "stride above the kernel": ((9, 9), Window.of(2, 3)),
    "nothing square": ((9, 11), Window.of((3, 4), (1, 2), (0, 2))),
    "more weights than places": ((8, 6), Window.of((5, 3), (2, 3))),
    "one place": ((4, 5), Window.of((4, 4), 2)),
}


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def close(got, expected):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        assert a.shape == b.shape
        np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4)


def reference_conv(images, weight, window):
    (down, across), (top, left) = window.stride, window.padding
    padded = np.pad(images.astype(float), ((0, 0), (top, top), (left, left), (0, 0)))
    maps = [signal.correlate(padded, f[None], "valid", "direct") for f in np.moveaxis(weight, 3, 0)]
    return np.concatenate(maps, axis=-1)[:, ::down, ::across]


def reference_transposed(maps, weight, window):
    """Stamps the kernel at each place."""
    (tall, wide), (down, across), (top, left) = window
    count, rows, columns, _ = maps.shape
    height, width = (rows - 1) * down + tall, (columns - 1) * across + wide
    images = np.zeros((count, height, width, weight.shape[3]))
    for i, j in np.ndindex(rows, columns):
        stamp = np.einsum("nf,fhwc->nhwc", maps[:, i, j], weight)
        images[:, i * down : i * down + tall, j * across : j * across + wide] += stamp
    return images[:, top : height - top, left : width - left]


def slopes(linear, shape):
    """The gradient of a linear function is its value at each unit vector."""
    return np.reshape([linear(unit.reshape(shape)) for unit in np.eye(np.prod(shape))], shape)


def check(layer, x, reference):
    weight, window = np.asarray(layer.weight, float), layer.window
    expected = reference(x, weight, window) + layer.bias
    probe = random(*expected.shape, seed=1)

    @jax.jit
    def run(layer, x):
        y, pull = jax.vjp(lambda layer, x: layer(x), layer, x)
        return y, *pull(probe)

    y, by_layer, by_x = run(layer, x)
    close(y, expected)
    close(by_x, slopes(lambda x: np.sum(probe * reference(x, weight, window)), x.shape))
    close(by_layer.weight, slopes(lambda w: np.sum(probe * reference(x, w, window)), weight.shape))
    close(by_layer.bias, probe.sum((0, 1, 2)))


@pytest.fixture(params=["cpu", "accelerator"])
def either_path(request, monkeypatch):
    monkeypatch.setattr(correlation, "_on_cpu", lambda: request.param == "cpu")
    with jax.default_matmul_precision("highest"):
        yield


@pytest.mark.parametrize("case", CASES)
def test_conv_agrees_with_scipy(case, either_path):
    size, window = CASES[case]
    check(Conv(2, 3, window, KEY), random(2, *size, 2), reference_conv)


@pytest.mark.parametrize("case", CASES)
def test_transposed_conv_agrees_with_stamping(case, either_path):
    size, window = CASES[case]
    check(
        TransposedConv(3, 2, window, KEY), random(2, *window.places(size), 3), reference_transposed
    )


def test_one_dimensional_conv_agrees_with_numpy():
    layer, x = Conv(1, 1, Window.of((1, 4)), KEY), random(1, 9, 1)
    close(layer(x).ravel(), np.correlate(x.ravel(), layer.weight.ravel()) + layer.bias)


def ours(x, w):
    return correlate(x, w, (2, 1))


def stock(x, w):
    return jax.lax.conv_general_dilated(
        x, w, (2, 1), "VALID", (1, 1), (1, 1), ("NHWC", "HWIO", "NHWC")
    )


def loss_of(convolve):
    return lambda x, w: jnp.tanh(convolve(x, w) / 4).sum()


def agree(transform, *arguments):
    close(*(jax.jit(transform(loss_of(convolve)))(*arguments) for convolve in (ours, stock)))


def test_many_filters_sum_their_gradient_over_uneven_chunks(monkeypatch):
    monkeypatch.setattr(correlation, "_CACHED_NUMBERS", 0)
    agree(lambda loss: jax.grad(loss, 1), random(11, 15, 12, 1), random(3, 3, 1, 128))


def test_forward_over_reverse_gives_hessian_products():
    x, w = random(2, 8, 6, 2), random(3, 3, 2, 3)
    directions = random(*x.shape, seed=1), random(*w.shape, seed=2)
    agree(lambda loss: lambda *at: jax.jvp(jax.grad(loss, (0, 1)), at, directions), x, w)


@pytest.mark.parametrize("axes", [(1, None), (None, 4), (1, 4)])
def test_maps_over_images_or_kernels_inside_and_outside_a_gradient(axes):
    x, w = random(2, 3, 8, 6, 2), random(3, 3, 2, 4, 3)
    x, w = x if axes[0] else x[:, 0], w if axes[1] else w[..., 0]

    def both(loss):
        outside = jax.vmap(jax.grad(loss, (0, 1)), axes)
        inside = jax.grad(lambda *at: (jax.vmap(loss, axes)(*at) * jnp.arange(3)).sum(), (0, 1))
        return lambda *at: (outside(*at), inside(*at))

    agree(both, x, w)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU has the slow layouts")
def test_a_loop_compiles_only_the_convolutions_that_a_cpu_is_fast_at():
    def layouts(convolve):
        def step(_, at):
            return jax.grad(loss_of(convolve), (0, 1))(*at)

        loop = jax.jit(lambda steps, *at: jax.lax.fori_loop(0, steps, step, at))
        text = loop.lower(3, random(2, 8, 6, 2), random(3, 3, 2, 3)).compile().as_text()
        return {part.split(",")[0].split()[0] for part in text.split("dim_labels=")[1:]}

    assert layouts(ours) == {"b01f_01io->b01f"}


def test_pooling_and_upsampling():
    image = jnp.array([[1.0, 5, 2, 0, 9], [3, 4, 7, 1, 9], [9, 9, 9, 9, 9]])[None, :, :, None]
    pooled = MaxPool(2)(image)
    assert pooled[0, :, :, 0].tolist() == [[5, 7]]
    assert Upsample(2)(pooled)[0, :, :, 0].tolist() == [[5, 5, 7, 7], [5, 5, 7, 7]]
