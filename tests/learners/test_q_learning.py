"""The DQN family's rules, against numbers worked by hand and tasks whose values are known."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import probes
import pytest
import toys
from gymnasium.spaces import Discrete, MultiDiscrete
from helpers import replay, same, train
from scipy import special

import rlcanon
from rlcanon.core import keys
from rlcanon.core.actions import Choices
from rlcanon.core.compiling import RUN_ONCE
from rlcanon.core.features import Features, Inputs
from rlcanon.core.records import Clock, Obs, Step
from rlcanon.learners.optimising import descent_rule, row
from rlcanon.learners.value.darqn import DARQN
from rlcanon.learners.value.dqn import DQN, value_of
from rlcanon.learners.value.drqn import DRQN, from_zero
from rlcanon.maths.returns import lambda_returns
from rlcanon.networks.blueprint import Blueprint
from rlcanon.replay.ordered import Drawn

KEY, CLOCK = keys.from_seed(0), Clock(0, False, 0.0)


def learner(kind=DQN, network="linear", inputs=None, space=None, **settings):
    usual = {"optimiser": "adam", "learning_rate": 0.1, "learning_rate_share": 1.0}
    usual |= {"decay_steps": 0, "discount": 0.5, "final_epsilon": 0.1, "exploration_steps": 100}
    blueprint = Blueprint.of(network) if isinstance(network, str) else network
    actions = Choices.of(space or Discrete(3))
    return kind(inputs or Inputs((), 1), actions, blueprint, **usual | settings)


def valuing(agent, online, target=None):
    """A state whose networks give these values to an observation of 1."""
    state = agent.init(KEY)
    networks = [
        values and eqx.tree_at(lambda n: n.weight, state.network, jnp.float32([values]))
        for values in (online, target)
    ]
    return state._replace(network=networks[0], target=networks[1])


def drawn(agent):
    """A state of random weights, as NumPy's arrays."""
    rng, shapes = np.random.default_rng(0), jax.eval_shape(agent.init, KEY)
    return jax.tree.map(lambda x: rng.normal(0, 0.3, x.shape).astype(x.dtype), shapes)


def steps(reward, terminated=False, mask=None, span=1, action=(0,), shown=None):
    reward = jnp.float32(reward)

    def full(value, *shape):
        return jnp.broadcast_to(jnp.asarray(value), reward.shape + shape)

    value = shown or Features((), full(1.0, 1))
    obs = Obs(value, mask and full(mask, len(mask)), full(1))
    drawn = Drawn(jnp.float32(full(span) > 0), full(span), full(0))
    return Step(obs, full(action, len(action)), reward, obs, full(terminated), full(False), drawn)


@pytest.mark.parametrize(
    ("settings", "step", "expected"),
    [
        ({}, {}, 1 + 0.5 * 6),  # 2013: the online network's own maximum
        ({"target_period": 9}, {}, 1 + 0.5 * 30),
        ({"target_period": 9, "double": True}, {}, 1 + 0.5 * 20),
        ({"target_period": 9}, {"mask": [False, True, True]}, 1 + 0.5 * 20),
        ({"target_period": 9, "double": True}, {"mask": [True, False, True]}, 1 + 0.5 * 10),
        ({}, {"span": 3}, 1 + 0.125 * 6),
        ({}, {"terminated": True, "mask": [False] * 3}, 1),
    ],
)
@pytest.mark.parametrize("kind", [DQN, DRQN])
def test_targets(kind, settings, step, expected):
    agent, batch = learner(kind, **settings), steps([[1.0]], **step)
    state = valuing(agent, [2, 6, 4], [30, 20, 10] if settings else None)
    expected = 4 if kind is DRQN and "span" in step else expected  # sequences span single steps
    assert agent.loss(state.network, state, batch, KEY)[1]["errors"].item() == expected - 2


def test_an_action_of_several_choices_is_worth_their_mean():
    agent = learner(space=MultiDiscrete([2, 2]))
    state, batch = valuing(agent, [1, 3, 9, 5]), row(steps([[0.0]], action=(0, 1)), 0)
    assert agent.targets(state, batch) == 0.5 * (3 + 9) / 2
    assert value_of(agent.actions, state.network(batch.obs.value), batch.action) == (1 + 5) / 2


@pytest.mark.parametrize(("clip_error", "expected"), [(False, -(10 + 0.5)), (True, -(1 + 0.5) / 2)])
def test_a_clipped_error_still_pulls_and_no_gradient_passes_through_the_target(
    clip_error, expected
):
    agent = learner(clip_error=clip_error)
    state = valuing(agent, [0, 2, 0])
    gradient = jax.grad(agent.loss, has_aux=True)(state.network, state, steps([[9, -0.5]]), KEY)[0]
    np.testing.assert_allclose(gradient.weight, [[expected, 0, 0]])


def test_centred_rmsprop_is_the_nature_papers_rule_on_a_summed_loss():
    rule, mean, square = descent_rule("centred-rmsprop", 32, None), 0.0, 0.0
    state = rule.init(jnp.zeros(()))
    for summed in (0.3, -2.0, 0.01):
        mean, square = 0.95 * mean + 0.05 * summed, 0.95 * square + 0.05 * summed**2
        direction, state = rule.update(jnp.float32(summed / 32), state)
        assert direction == pytest.approx(summed / np.sqrt(square - mean**2 + 0.01), rel=1e-4)


def test_the_target_is_a_hard_copy_made_once_a_period():
    agent = learner(target_period=3)
    states = [agent.init(KEY)]
    for _ in range(7):
        states.append(agent.update(states[-1], steps([[1.0]]), CLOCK, KEY)[0])
    for index, state in enumerate(states):
        assert same(state.target, states[index // 3 * 3].network)
    assert not same(states[0].network, states[3].network)


def test_with_no_target_period_a_target_follows_each_update():
    def target(agent):
        state = agent.update(agent.init(KEY), batch := steps([[1.0]]), CLOCK, KEY)[0]
        return agent.targets(state, row(batch, 0))[0]

    # Adam's first step takes the value from 0 to the learning rate.
    found = jax.jit(target, compiler_options=RUN_ONCE)(learner())
    assert found == pytest.approx(1 + 0.5 * 0.1, rel=1e-4)


def test_the_two_dqns_differ_in_method():
    first, second = (
        train(agent, toys.Film(44), preset="paper", hidden=None, steps=16, target_period=period)
        for agent, period in (("dqn-2013", None), ("dqn", 2500))
    )
    old, new = first.agent.learner, second.agent.learner
    assert first.state.learner.target is None and second.state.learner.target is not None
    assert (old.clip_error, old.optimiser, old.network.name) == (False, "rmsprop", "dqn-2013")
    assert (new.clip_error, new.optimiser, new.network.name) == (
        True,
        "centred-rmsprop",
        "dqn-2015",
    )
    assert not (new.double or new.network.dueling or second.agent.source.n_step > 1)


def test_epsilon_and_the_learning_rate_fall_from_the_end_of_the_warm_up():
    agent = learner(learning_rate_share=0.5, decay_steps=100)
    clocks = [Clock(0, warming, step) for warming, step in ((True, -5.0), (False, 50.0), (0, 1e9))]
    assert [agent.epsilon(clock) for clock in clocks] == pytest.approx([1, 0.55, 0.1])
    moved = agent.update(agent.init(KEY), steps([[1.0]]), clocks[1], KEY)[0]
    assert moved.network.weight[0, 0] == pytest.approx(0.075, rel=1e-3)


def test_lambda_returns():
    rewards, discounts = jnp.float32([[1], [2], [3]]), jnp.float32([[0.5], [0], [0.5]])
    returns = lambda_returns(rewards, discounts, jnp.float32([[10], [20], [30]]), jnp.full(3, 0.25))
    assert returns.ravel().tolist() == [1 + 0.5 * (7.5 + 0.5), 2, 18]


def test_a_sequences_loss_is_the_mean_over_its_real_steps():
    agent = learner(DRQN, trace_decay=1.0)
    state = valuing(agent, [0, 4, 0])
    batch = steps([[1], [2], [1000]], span=[[1], [1], [0]])
    last = 2 + 0.5 * 4
    assert agent.loss(state.network, state, batch, KEY)[0] == ((1 + 0.5 * last) ** 2 + last**2) / 2


def remembered(lstm, memory, x):
    """One step of an LSTM."""
    gates = np.concatenate([x, memory[0]]) @ lstm.gates.weight + lstm.gates.bias
    i, f, g, o = np.split(gates, 4)
    cell = special.expit(f) * memory[1] + special.expit(i) * np.tanh(g)
    return special.expit(o) * np.tanh(cell), cell


def along(network, shown):
    """The values that the network `lstm` gives to one sequence, from an empty memory."""
    memory, (head,), values = np.zeros((2, 4)), network.stack.layers, []
    for x in shown[:, 0]:
        memory = remembered(network.lstm, memory, x)
        values.append(memory[0] @ head.weight + head.bias)
    return np.array(values)


@pytest.mark.parametrize(("primed", "terminates"), [(False, True), (True, True), (True, False)])
def test_the_target_network_has_a_memory_of_its_own(primed, terminates):
    agent = learner(DRQN, Blueprint.of("lstm", hidden=(4,)), target_period=9, prime_target=primed)
    state, shown = drawn(agent), np.float32([5, -1, 2]).reshape(3, 1, 1)
    now, then = (
        steps([[0.0]] * 2, [[False], [terminates]], shown=Features((), x))
        for x in (shown[:2], shown[1:])
    )
    expected = 0.5 * along(state.target, shown[0 if primed and terminates else 1 :]).max(1)
    returns = jax.jit(agent.returns, compiler_options=RUN_ONCE)(
        state, now._replace(next_obs=then.obs), None
    )
    np.testing.assert_allclose(
        returns.ravel(), [expected[-2], expected[-1] * (not terminates)], rtol=1e-4
    )


def test_a_sequence_is_valued_with_a_memory_that_starts_empty_and_is_carried():
    agent = learner(DRQN, Blueprint.of("lstm", hidden=(4,)), discount=0.0)
    state, shown = drawn(agent), np.float32([5, -1, 2]).reshape(3, 1, 1)
    expected = 1 - along(state.network, shown)[:, 0]

    def errors(state):
        batch = steps([[1.0]] * 3, shown=Features((), shown))
        return agent.loss(state.network, state, batch, KEY)[1]["errors"][:, 0]

    np.testing.assert_allclose(jax.jit(errors, compiler_options=RUN_ONCE)(state), expected, 1e-5)


@pytest.mark.parametrize("attention", ["soft", "hard"])
def test_the_lstm_reads_the_places_that_its_last_state_attends_to(attention):
    blueprint = Blueprint.of("attention", hidden=(3, 4), attention=attention)
    network = drawn(learner(DARQN, blueprint, Inputs(((3, 3, 1),)))).network
    pictures = np.random.default_rng(1).random((3, 1, 3, 3, 1), "f")

    def watch(network):
        shown, first = Features((pictures,), np.zeros((3, 1, 0), "f")), np.zeros((3, 1), bool)
        return network.maps(pictures[:, 0]), network.watch(network.start(1), shown, first, KEY)[1]

    maps, glances = jax.device_get(jax.jit(watch, compiler_options=RUN_ONCE)(network))
    memory, layer = np.zeros((2, 4)), network.attention
    for time, vectors in enumerate(maps.reshape(3, 9, -1)):
        hidden = vectors @ layer.places.weight + layer.places.bias + memory[0] @ layer.query.weight
        alpha = special.softmax(np.tanh(hidden) @ layer.score.weight[:, 0])
        context = alpha @ vectors
        if attention == "hard":
            place = glances.weights[time].argmax()
            assert glances.log_probability[time, 0] == pytest.approx(np.log(alpha[place]), 1e-5)
            context = vectors[place]
        memory = remembered(network.lstm, memory, context)
        expected = memory[0] @ network.head.weight + network.head.bias
        np.testing.assert_allclose(glances.values[time, 0], expected, atol=1e-5)


def test_hard_attention_makes_a_draw_likelier_if_its_target_beats_the_baseline():
    blueprint = Blueprint.of("attention", hidden=(3, 4), attention="hard")
    agent = learner(DARQN, blueprint, Inputs(((3, 3, 1),)), soft_share=0.0, discount=0.0)
    picture = np.random.default_rng(1).random((1, 1, 3, 3, 1), "f")
    state, shown = drawn(agent), Features((picture,), np.zeros((1, 1, 0), "f"))

    def chance(network):
        glances = network.watch(network.start(1), shown, np.zeros((1, 1), bool), KEY)[1]
        return glances.log_probability[0, 0], glances.baseline[0, 0]

    def gradients(state, reward):
        batch = steps([[reward]], shown=shown)
        gradient = jax.grad(agent.loss, has_aux=True)(state.network, state, batch, KEY)[0]
        return gradient, *jax.grad(chance, has_aux=True)(state.network)

    gradients = jax.jit(gradients, compiler_options=RUN_ONCE)
    for reward in (10.0, -10.0):
        gradient, likelier, baseline = jax.device_get(gradients(state, reward))
        assert gradient.baseline.bias[0] == pytest.approx(baseline - reward)
        found, score = (jax.tree.leaves(each.attention) for each in (gradient, likelier))
        for part, expected in zip(found, score, strict=True):  # so the TD error adds nothing
            np.testing.assert_allclose(-part, 0.1 * (reward - baseline) * expected, atol=1e-5)


@pytest.mark.parametrize("agent", ["dqn-2013", "dqn", "drqn"])
@pytest.mark.parametrize(("terminates", "expected"), [(False, 10), (True, 1)])
def test_only_termination_stops_bootstrapping(agent, terminates, expected):
    env = probes.OneState(max_steps=1, terminates=terminates, discrete=True)
    given = {"discount": 0.9, "learning_rate": 0.01, "updates_per_step": 1, "final_epsilon": 1}
    run = train(agent, env, steps=3000, **given)
    obs = Obs(Features((), jnp.zeros((1, 1, 1))), None, jnp.zeros((1, 1), int))
    np.testing.assert_allclose(from_zero(run.state.learner.network, obs), expected, rtol=0.05)


def test_a_lost_life_ends_the_learners_return_and_not_the_score():
    run = train("dqn", toys.Lives, clip_rewards=True, steps=60)
    rows = replay(run)
    assert run.score == rlcanon.evaluate(run.policy, toys.Lives).mean == 30
    assert run.episodes == 10
    assert rows.terminated[:6].tolist() == rows.reward[:6].tolist() == [0, 1] * 3


def test_a_policy_stacks_and_scales_frames_as_its_learner_saw_them():
    run = train("dqn", "rlcanon/Crossing-v0", frames=3, n_step=1, batch_size=64, steps=200)
    agent, state, rows = run.agent, run.state, replay(run)
    batch = agent.source.draw(state.source, None, KEY)
    seen = batch.map_obs(lambda obs: obs.encoded(agent.spec))
    for shaper, own in zip(agent.shapers, state.shapers, strict=True):
        seen = shaper.after_draw(own, seen)
    expected = state.learner.network(row(seen.obs, 0).value)

    class Valuing(rlcanon.core.contracts.Policy):
        def __call__(self, memory, obs, key):
            return memory, state.learner.network(obs.value), ()

    policy = eqx.tree_at(lambda p: p.inner.inner, run.last_policy.policy, Valuing())
    for place, values in list(zip(batch.extras.rows[0], expected, strict=True))[:8]:
        memory = policy.start(jnp.arange(1))
        for index in range(place - min(rows.obs.time[place], 3), place + 1):
            obs = jax.tree.map(lambda x, index=index: x[index][None], rows.obs)
            memory, acted, _ = policy(memory, obs.encoded(agent.spec), KEY)
        np.testing.assert_allclose(acted[0], values, atol=1e-4)


def test_the_2048_preset_has_its_authors_network_and_reward():
    given = {"steps": 60, "warmup_steps": 58, "max_steps": 60, "eval_episodes": 0}
    run = rlcanon.train("drqn", preset="paper-2048", progress=False, **given)
    rewards = replay(run).reward
    assert run.policy.parameter_count == 827_492
    assert rewards.min() == 0 and 2 in rewards and rewards.max() < 7


def test_darqn_says_what_it_needs():
    with pytest.raises(rlcanon.UsageError, match="needs an image"):
        train("darqn", "CartPole-v1")
    with pytest.raises(rlcanon.UsageError, match="drqn can train cnn-lstm"):
        train("darqn", "rlcanon/Cue-v0", network="cnn-lstm")
