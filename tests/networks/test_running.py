"""Every network runs, at a size other than its paper's, and does what its method needs."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rlcanon.core.compiling import RUN_ONCE
from rlcanon.core.errors import UsageError
from rlcanon.core.features import Features, Inputs
from rlcanon.networks import NETWORKS, POLICY
from rlcanon.networks.blueprint import Blueprint, find
from rlcanon.nn.layer import Fixed
from rlcanon.nn.network import Network

KEY = jax.random.key(0)
ACTIONS = 3
NUMBERS = Inputs((), 5)
LARGER = {"actor-mimic": 52, "ddpg-pixels": 45, "mfec-vae": 53, "action-conditional": 70}
# One name for each class, with the largest left to the slow tests.
CLASSES = list({entry.reference: name for name, entry in reversed(NETWORKS.items())}.values())
HEAVY = ("actor-mimic", "action-conditional", "action-conditional-lstm")


def inputs_for(name):
    entry = NETWORKS[name]
    if not entry.images:
        return Inputs((), 203 if name == "mace" else 5)
    side = next((side for start, side in LARGER.items() if name.startswith(start)), 45)
    if name.startswith(("e2c", "ddm", "model-bonus", "drqn-2048", "mazebase", "empower", "visuo")):
        side = 6 if name.startswith(("drqn", "model")) else 23
    images = ((side, side + 3, 2),) * len(entry.images)
    return Inputs(images, 2 if entry.role == POLICY else 0)


def build(name, inputs=None, **options):
    """With weights from NumPy, which need no compiling, and are nowhere zero."""
    shapes = jax.eval_shape(
        lambda: find(name)[1](inputs or inputs_for(name), ACTIONS, KEY, **options)
    )
    rng = np.random.default_rng(0)

    def draw(leaf):
        spread = 5 / np.sqrt(leaf.size / leaf.shape[-1]) if leaf.ndim > 1 else 0.5
        return (rng.random(leaf.shape, np.float32) - 0.5) * np.float32(spread)

    return jax.tree.map(draw, shapes)


def sample(inputs, *batch, seed=0):
    rng = np.random.default_rng(seed)
    images = tuple(rng.random((*batch, *shape), np.float32) for shape in inputs.images)
    return Features(images, rng.normal(size=(*batch, inputs.vector)).astype(np.float32))


def run(function, *arguments):
    return jax.jit(function, compiler_options=RUN_ONCE)(*arguments)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n in HEAVY)) for n in CLASSES]
)
def test_a_gradient_reaches_every_trainable_weight_and_no_fixed_one(name):
    def loss(network, features, action):
        if getattr(network, "recurrent", False):
            # From a blank memory, the weights that read it would rightly get no gradient.
            memory = jax.tree.map(lambda x: x + 0.3, network.start(2))
            remembering = network.step(memory, features)
        else:
            remembering = ()
        outputs = jax.tree.leaves((network.rehearse(features, action, KEY), remembering))
        return sum(jnp.sin(x + 1).sum() for x in outputs)

    action = np.float32([[0.2, -0.5, 0.9], [1, 0, 0]])
    value, gradient = run(
        jax.value_and_grad(loss), build(name), sample(inputs_for(name), 2), action
    )
    assert np.isfinite(value)
    for path, part in jax.tree.leaves_with_path(gradient, lambda node: isinstance(node, Fixed)):
        where = jax.tree_util.keystr(path)
        if isinstance(part, Fixed):
            assert not any(np.any(leaf) for leaf in jax.tree.leaves(part)), where
        elif where != ".attention.score.bias":  # the paper's; a softmax cancels it
            assert np.isfinite(part).all() and np.any(part), where


@pytest.mark.parametrize("name", CLASSES)
def test_a_policy_serves_as_actor_and_critic_and_any_other_role_is_refused(name):
    if NETWORKS[name].role != POLICY:
        with pytest.raises(UsageError, match=f"{name} gives no actions.*{NETWORKS[name].role}"):
            Blueprint.of(name)
        return
    blueprint, inputs = Blueprint.of(name), inputs_for(name)
    blueprint.check(inputs, 4)
    blueprint.check(inputs.plus(4), 1)
    assert type(jax.eval_shape(lambda: blueprint.build(inputs, 4, KEY))) is blueprint.network


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("dsr", "decode"),
        ("mfec-vae", "decode"),
        ("e2c-arm", "decode"),
        ("action-conditional", "predict"),
    ],
)
@pytest.mark.parametrize("image", [(71, 90, 3), (84, 84, 1), (210, 160, 3)])
def test_a_decoder_gives_back_the_size_of_any_image(name, method, image):
    def decode():
        network = find(name)[1](Inputs((image,)), ACTIONS, KEY)
        code = jnp.zeros((2, {"dsr": 512, "mfec-vae": 32, "e2c-arm": 8}.get(name, 2048)))
        return getattr(network, method)(code, *[jnp.zeros((2, ACTIONS))] * (method == "predict"))

    assert {leaf.shape for leaf in jax.tree.leaves(jax.eval_shape(decode))} == {(2, *image)}


@pytest.mark.parametrize("name", ["cnn", "ddpg", "darqn-hard"])
def test_a_population_of_perturbed_weights_acts_as_each_member_would(name):
    network, features = build(name), sample(inputs_for(name), 2, 1)
    members = network, jax.tree.map(lambda leaf: -2 * leaf, network)
    population = jax.tree.map(lambda *leaves: np.stack(leaves), *members)

    def act(network, features):
        return network.step(network.start(1), features)[1]

    alone = run(act, members[1], jax.tree.map(lambda x: x[1], features))
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(run(jax.vmap(act), population, features)[1], alone, 1e-3, 1e-4)


def test_unrolling_at_once_equals_stepping_and_forgets_at_an_episodes_start():
    network, features = build("drqn-2048"), sample(inputs_for("drqn-2048"), 3, 2)
    first = np.array([[0, 0], [0, 0], [0, 1]], bool)
    at_once = run(lambda n: n.unroll(n.start(2), features, first)[1], network)
    stepped = run(lambda n: Network.unroll(n, n.start(2), features, first)[1], network)
    fresh = run(lambda n: n.step(n.start(2), jax.tree.map(lambda x: x[2], features))[1], network)
    np.testing.assert_allclose(at_once, stepped, atol=1e-4)
    assert np.isclose(at_once[2], fresh, atol=1e-4).all(-1).tolist() == [False, True]


def test_a_new_column_leaves_the_earlier_tasks_as_they_were():
    inputs = inputs_for("progressive")
    network, features = build("progressive-two-columns"), sample(inputs, 2)

    def both(network):
        grown = network.grown(inputs, 5, KEY)
        return network(features), grown.heads((), features, task=1)[1].outputs, grown(features)

    before, after, newest = run(both, network)
    np.testing.assert_allclose(before, after, atol=1e-6)
    assert newest.shape == (2, 5)


def test_naf_is_a_quadratic_that_peaks_at_its_action():
    features, away = sample(NUMBERS, 1), np.float32([[0.3, -0.2, 0.5]])

    def parts(naf):
        best = jnp.tanh(naf(features))
        return (
            naf.value(features),
            naf.q(features, best),
            naf.q(features, best + away),
            naf.factor(features),
        )

    value, at_best, elsewhere, (factor,) = run(parts, build("naf"))
    assert not np.triu(factor, 1).any() and (np.diag(factor) > 0).all()
    np.testing.assert_allclose(at_best, value)
    np.testing.assert_allclose(value - elsewhere, (away @ factor @ factor.T @ away.T)[0] / 2, 1e-3)


def test_a_step_of_a_plan_depends_on_the_steps_before_it_alone():
    def source(network, plan):
        return network.source_logits(jnp.ones((1, 100)), plan[None])[0]

    slopes = run(jax.jacobian(source, 1), build("empowerment"), np.ones((5, ACTIONS), np.float32))
    np.testing.assert_array_equal(np.any(slopes, (1, 3)), np.tri(5, k=-1))


def test_hard_attention_scores_only_the_places_that_it_drew():
    features = sample(inputs_for("darqn-hard"), 16)
    glance = run(lambda n: n.look(n.start(16), features, KEY, 0.5)[1], build("darqn-hard"))
    drew = np.max(glance.weights, (1, 2)) == 1
    assert 0 < drew.sum() < 16
    np.testing.assert_array_equal(glance.log_probability < 0, drew)


def test_mace_takes_the_action_of_its_best_critic():
    features = sample(inputs_for("mace"), 1)
    action, (values, actions) = run(lambda n: (n(features), n.experts(features)), build("mace"))
    np.testing.assert_allclose(action[0], actions[0, np.argmax(values)])


def test_ddm_reduces_frames_to_their_principal_components():
    inputs = Inputs(((11, 11, 1),))
    frames = sample(inputs, 150)
    reduced = run(lambda n: n.with_components(frames).reduce(frames), build("ddm-pendulum", inputs))
    variances = np.linalg.eigvalsh(np.cov(frames.images[0].reshape(150, -1).T))[::-1][:100]
    np.testing.assert_allclose(np.cov(reduced.T), np.diag(variances), atol=1e-4)
    np.testing.assert_allclose(np.mean(reduced, 0), 0, atol=1e-4)


def test_ddpg_takes_in_statistics_only_when_training():
    actor, features = build("ddpg"), sample(NUMBERS, 8)
    moved, _ = run(lambda actor: actor.training(features), actor)
    before, after = (network.body.layers[0].mean.held for network in (actor, moved))
    np.testing.assert_allclose(after, 0.9 * before + 0.1 * features.vector.mean(0), atol=1e-6)
    np.testing.assert_array_equal(moved.head.weight, actor.head.weight)


def test_ddpg_starts_with_small_outputs_and_no_layer_repeats_anothers_draw():
    actor = run(lambda: find("ddpg")[1](NUMBERS, ACTIONS, KEY, batch_norm=False))
    assert 2.9e-3 < np.abs(actor.head.weight).max() <= 3e-3
    draws = [np.ravel(layer.weight)[:900] for layer in (*actor.body.layers, actor.head)]
    assert np.abs(np.corrcoef(draws) - np.eye(3)).max() < 0.15


@pytest.mark.parametrize(
    "inputs",
    [
        Inputs(((1, 1, 1),)),
        Inputs(((1, 201, 2),)),
        Inputs(((13, 67, 1), (5, 4, 3)), 2),
    ],
    ids=str,
)
def test_cnn_sees_every_pixel_of_any_images(inputs):
    network = build("cnn", inputs, activation="tanh")
    slopes = run(jax.grad(lambda features: network(features).sum()), sample(inputs, 1))
    assert all(np.all(leaf) for leaf in jax.tree.leaves(slopes))
