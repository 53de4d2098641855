import dataclasses

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import toys
from helpers import replay, same, task, train

import rlcanon
from rlcanon.core import keys
from rlcanon.core.features import Features, Inputs
from rlcanon.core.records import Step
from rlcanon.core.spec import Spec
from rlcanon.maths.scaling import Scaling
from rlcanon.networks.blueprint import Blueprint
from rlcanon.networks.vime import VimeClassicDynamics
from rlcanon.nn.network import Architecture
from rlcanon.shapers.bonus import Moves
from rlcanon.shapers.model_bonus import ModelBonus
from rlcanon.shapers.vime import Vime, information_gain
from rlcanon.training.logbook import read_table

SPEC = Spec.of(gymnasium.spaces.Box(-9, 9, (2,)), gymnasium.spaces.Box(-1, 1, (1,)))
SHARED = {"spec": SPEC, "control": None, "weight": 1.0, "updates_per_step": 0.5}
VIME = Vime(
    **SHARED,
    network=Blueprint.of("vime-classic-dynamics", Architecture),
    learning_rate=1e-2,
    deviation=0.5,
)
MODEL = ModelBonus(
    **SHARED,
    network=Blueprint.of("autoencoder", Architecture),
    code_layer=6,
    retrained=False,
    epoch_steps=500,
    autoencoder_updates=150,
    learning_rate=2e-3,
)
KEY = jnp.asarray(keys.from_seed(0))
absorb = jax.jit(lambda bonus, *given: bonus.absorb(*given))
novelty = jax.jit(ModelBonus.novelty)


def drifting(seed, far=0, reward=0.0):
    """500 steps of s' = s + a. The last `far` are from elsewhere, where it is s' = -s."""
    random = np.random.default_rng(seed)
    before, action = random.normal(size=(500, 1, 2)), random.uniform(-1, 1, (500, 1, 1))
    after = before + action
    before[500 - far :] += 4
    after[500 - far :] = -before[500 - far :]
    steps = Step.zeros(SPEC, (), 500, 1)
    obs, later = (steps.obs._replace(value=Features((), x.astype("f"))) for x in (before, after))
    rewards = np.full((500, 1), reward, "f")
    return steps._replace(obs=obs, action=action.astype("f"), next_obs=later, reward=rewards)


def after(bonus, rounds):
    state = jax.jit(bonus.init)(KEY)
    for turn in range(rounds):
        state = absorb(bonus, state, drifting(turn), keys.child(KEY, turn))[0]
    return state


def test_information_gain_is_the_kl_of_a_small_newton_step():
    with jax.enable_x64():
        dynamics = VimeClassicDynamics(Inputs(vector=2), 1, KEY)
        random = np.random.default_rng(0)
        dynamics = jax.tree.map(lambda x: random.normal(size=x.shape), dynamics)
        gradient = jax.tree.map(lambda x: random.normal(size=x.shape), dynamics)
        gain = float(jax.jit(information_gain)(dynamics, gradient))

    size, kl = 1e-4, 0
    for layer, slope in zip(dynamics.layers, gradient.layers, strict=True):
        arrays = map(jax.tree.leaves, (layer.rho, slope.mean, slope.rho))
        for rho, by_mean, by_rho in zip(*arrays, strict=True):
            old = np.logaddexp(0, rho)
            new = np.logaddexp(0, rho - size * by_rho * old**2 * (1 + np.exp(-rho)) ** 2 / 2)
            shift = size * by_mean * old**2
            kl += np.sum(np.log(old / new) + (new**2 + shift**2) / (2 * old**2) - 0.5)
    assert size**2 * gain == pytest.approx(kl, rel=1e-3)


@pytest.mark.parametrize("bonus", [VIME, MODEL], ids=["vime", "model-bonus"])
def test_what_is_new_pays_more_until_it_is_learned(bonus):
    def paid(state):
        state, steps = absorb(bonus, state, drifting(9, far=100), KEY)
        return state, np.median(steps.reward[400:]) / np.median(steps.reward[:400])

    assert not absorb(bonus, after(bonus, 0), drifting(0), KEY)[1].reward.any()
    state, first = paid(after(bonus, 3))
    for _ in range(6):
        state, later = paid(state)
    assert first > 20
    assert later < first / 3


def test_vimes_gain_is_of_each_move_alone_and_its_median_is_about_one():
    state, steps = after(dataclasses.replace(VIME, updates_per_step=0.0), 4), drifting(7)
    assert 0.8 < np.median(absorb(VIME, state, steps, KEY)[1].reward) < 1.25
    moves = jax.tree.map(
        lambda x: x[:4, 0], Moves(steps.obs.value, steps.action, steps.next_obs.value)
    )
    others = moves._replace(action=moves.action * np.float32([[1], [9], [9], [9]]))
    gains, changed = (jax.jit(VIME.gains)(state.model, each, KEY) for each in (moves, others))
    assert gains[0] == changed[0]
    assert (gains[1:] != changed[1:]).all()


@pytest.mark.parametrize("largest", [0, 1e4])
def test_model_bonus_is_the_codes_error_over_the_largest_and_the_epoch(largest):
    random = np.random.default_rng(0)
    state = jax.eval_shape(MODEL.init, KEY)
    state = jax.tree.map(lambda x: (0.2 * random.normal(size=x.shape)).astype(x.dtype), state)
    model = state.model._replace(scaling=Scaling.empty(MODEL.inputs), largest=np.float32(largest))
    before, later, action = (random.normal(size=(4, n)).astype("f") for n in (2, 2, 1))
    moves = Moves(Features((), before), action, Features((), later))
    found = novelty(MODEL, state._replace(model=model, steps=np.int32(1700)), moves, KEY)[1]

    def dense(x, layer):
        return x @ layer.weight + layer.bias

    def code(x):
        for layer in layers.autoencoder.chain.layers[:6]:
            x = np.maximum(dense(x, layer), 0)
        return x

    layers = jax.jit(lambda m: m._replace(autoencoder=m.autoencoder.tree, model=m.model.tree))(
        model
    )
    layers = jax.device_get(layers)
    first, last = layers.model.layers
    predicted = dense(np.maximum(dense(np.c_[code(before), action], first), 0), last)
    errors = ((code(later) - predicted) ** 2).sum(1)
    np.testing.assert_allclose(found, errors / max(largest, errors.max()) / 3, rtol=1e-4)


@pytest.mark.slow
def test_the_autoencoder_is_static_or_retrained_and_the_bonus_falls_by_the_epoch():
    for retrained in (False, True):
        bonus = dataclasses.replace(MODEL, retrained=retrained)
        first, fifth, sixth = (after(bonus, rounds).model for rounds in (1, 5, 6))
        assert same(first.autoencoder, fifth.autoencoder)
        assert not same(first.model, fifth.model)
        assert same(fifth.autoencoder, sixth.autoencoder) != retrained
        assert first.largest == 0 < sixth.largest
    assert absorb(MODEL, after(MODEL, 4), drifting(9, far=9), KEY)[1].reward.max() == 1 / 4


def test_a_bonus_counts_in_typical_rewards():
    state = after(MODEL, 2)
    unit, large = (absorb(MODEL, state, drifting(9, reward=r), KEY)[1].reward - r for r in (0, -50))
    np.testing.assert_allclose(large, 50 * unit, atol=1e-4)


@pytest.mark.slow
def test_the_controls_pay_as_much():
    state, steps = after(VIME, 3), drifting(9, far=100)
    true, shuffled, constant = (
        absorb(dataclasses.replace(VIME, control=control), state, steps, KEY)[1].reward.ravel()
        for control in (None, "shuffled", "constant")
    )
    assert sorted(shuffled) == sorted(true)
    assert abs(np.corrcoef(true, shuffled)[0, 1]) < 0.2
    assert np.ptp(constant) == 0 < constant[0]


def test_the_bonus_follows_clipping_and_reaches_no_score():
    env = toys.Counter(reward=7, discrete=True)
    given = {"epoch_steps": 20, "autoencoder_updates": 2, "clip_rewards": True}
    run = train("dqn", env, bonus="model-bonus", **given)
    table, stored = read_table(run.path / "metrics.csv"), replay(run).reward
    assert run.score == 35 == np.nanmin(table["return"]) == np.nanmax(table["return"])
    assert table["bonus"][-1] > 0
    assert 1 <= stored.min() < stored.max() <= 2


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ppo", "td3", "drqn", "a2c"])
@pytest.mark.parametrize("bonus", [{"bonus": "vime"}, {"bonus": "model-bonus", "epoch_steps": 99}])
def test_any_family_takes_a_bonus_and_resumes_exactly(agent, bonus):
    whole, plain = (train(agent, task(agent), steps=800, **given) for given in (bonus, {}))
    train(agent, task(agent), steps=600, model_name="m", **bonus)
    assert same(rlcanon.train(resume=True, model_name="m", steps=800).state, whole.state)
    assert not same(whole.state.learner, plain.state.learner)


@pytest.mark.parametrize(
    ("agent", "given", "cause"),
    [
        ("ppo", {"bonus_weight": 1}, "--bonus-weight needs --bonus vime or model-bonus"),
        ("vime", {"autoencoder": "static"}, "--autoencoder needs --bonus model-bonus"),
        ("vime", {"bonus_network": "mlp"}, "Choose vime-classic-dynamics"),
        ("vime", {"env": "rlcanon/Catch-v0"}, "Use --bonus model-bonus"),
    ],
)
def test_refusals(agent, given, cause):
    with pytest.raises(rlcanon.UsageError, match=cause):
        rlcanon.train(agent, **given)
