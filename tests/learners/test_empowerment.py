"""Plans are drawn, replayed and learned from as the paper says, and no reward is read."""

import json
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest
import toys
from gymnasium import spaces
from helpers import same, train

import rlcanon
from rlcanon.core import keys
from rlcanon.core.compiling import RUN_ONCE
from rlcanon.core.features import Features
from rlcanon.core.records import Clock, Obs, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.empowerment import VariationalEmpowerment
from rlcanon.learners.optimising import Trainee
from rlcanon.maths.reachability import reachable_counts
from rlcanon.networks.blueprint import Blueprint
from rlcanon.policies.empowered import OpenLoop
from rlcanon.replay.plans import Plan, Plans
from rlcanon.studies.empowerment import SHARE, measure

SPEC, KEY = Spec.of(spaces.Box(-9, 9, (2,)), spaces.Discrete(3)), keys.from_seed(0)
RNG = np.random.default_rng(0)
LEARNER = VariationalEmpowerment(
    SPEC, SPEC.actions, Blueprint.of("mlp", hidden=(6,)), 3, False, 2.0, 1e-3, 1.0, 1.0
)


def run(function, *arguments):
    return jax.device_get(jax.jit(function, compiler_options=RUN_ONCE)(*arguments))


def networks():
    shapes = jax.eval_shape(lambda: LEARNER.init(KEY).tree)
    return jax.tree.map(lambda x: 0.5 * RNG.normal(size=x.shape).astype("f"), shapes)


def observations(*batch):
    return Obs(Features((), RNG.normal(size=(*batch, 2)).astype("f")), None, np.zeros(batch, "i"))


def dense(layers, x):
    first, last = layers
    return np.maximum(x @ first.weight + first.bias, 0) @ last.weight + last.bias


def test_the_losses_are_the_papers_and_the_source_does_not_train_the_decoder():
    (model, gains), moves, made = networks(), [[2, 0, 1], [1, 1, 0]], [3, 1]
    now, later, ended = observations(2), observations(2, 2), np.array([False, True])
    plan = Plan(np.int32(moves), np.arange(3) < np.c_[made], np.float32([1, 3]))
    batch = Step(now, None, None, later, ended, None, plan)

    def slopes(both):
        return jax.grad(lambda own: LEARNER.losses(own, batch)["source_loss"])(both)[0]

    found, slope = run(lambda both: (LEARNER.losses(both, batch), slopes(both)), (model, gains))

    def log_chance(chain, context, row):
        earlier, total = np.zeros((3, 3)), 0
        for step, move in enumerate(moves[row][: made[row]]):
            logits = dense(chain.layers, np.r_[context, earlier[:2].ravel()])
            total, earlier[step, move] = total + logits[move] - np.log(np.exp(logits).sum()), 1
        return total

    expected = np.zeros(4)
    for row in (0, 1):
        seen = now.value.vector[row], *later.value.vector[:, row]
        code, next_code, final = (dense(model.encoder.stack.layers, x) for x in seen)
        psi, next_psi = (dense(model.normaliser.layers, x)[0] for x in (code, next_code))
        log_q = log_chance(model.decoder, np.r_[code, final], row)
        mismatch = 2 * log_q - log_chance(model.source, code, row) - psi
        miss = dense(gains.stack.layers, code)[moves[row][0]] - (next_psi * ~ended[row] - psi) / 2
        expected += plan.weight[row] * np.array([psi / 2, -log_q, mismatch**2, miss**2]) / 2
    np.testing.assert_allclose([found[name] for name in LEARNER.metrics], expected, rtol=1e-4)
    assert not any(map(np.any, jax.tree.leaves(slope.decoder)))
    assert all(map(np.any, jax.tree.leaves((slope.source, slope.normaliser))))


def test_a_plan_that_was_cut_short_does_not_lower_the_reported_estimate():
    plan = Plan(np.zeros((2, 3), "i"), np.ones((2, 3), bool), np.float32([1, 0]))
    batch = Step(observations(2), None, None, observations(2, 2), np.zeros(2, bool), None, plan)

    def estimates(both):
        reported = LEARNER.update(Trainee.of(both), batch, Clock(0, False, 0.0), KEY)[1]
        return reported["empowerment"], both[0].psi(both[0].encode(batch.obs.value))[0] / 2

    np.testing.assert_allclose(*run(estimates, networks()), rtol=1e-5)


def test_a_plan_is_blind_to_all_but_its_first_state():
    explorer = OpenLoop(networks()[0], SPEC.actions, False)

    def moves(seen):
        def step(memory, now):
            time, obs = now
            obs = obs._replace(time=obs.time + time)
            memory, _, move = explorer(memory, obs, keys.child(KEY, time))
            return memory, move

        return jax.lax.scan(step, explorer.start(np.arange(200)), (np.arange(6), seen))[1]

    first = observations(6, 200)
    changed = first._replace(value=Features((), first.value.vector.copy()))
    changed.value.vector[1:] *= -5
    both = run(jax.vmap(moves), jax.tree.map(lambda *x: np.stack(x), first, changed))
    (ours, theirs), (places, _) = both
    alike = (ours == theirs)[:, places[0] == 0].all(1)
    assert alike.tolist()[:4] == [True, True, True, False]
    assert set(places[0].tolist()) == {0, 1, 2}, "a plan may begin at any time"


def test_replay_gives_whole_plans_and_no_reward():
    # An episode that terminates at its fifth step, one cut at its fourth, and one under way.
    times = np.int32([0, 1, 2, 3, 4, 0, 1, 2, 3, 0, 1])[:, None]
    count = np.arange(11, dtype="i")[:, None]
    now, later = Obs((count,), None, times), Obs((count + 100,), None, times + 1)
    steps = Step(now, count[..., None], 1 + count.astype("f"), later, count == 4, count == 8)
    steps = steps._replace(extras=(count, np.int32([0, 1, 2, 0, 1, 0, 1, 2, 0, 1, 2])[:, None]))
    source = Plans(11, 200, 1, 1, 3)
    batch = run(lambda: source.draw(source.add(source.init(steps), steps), None, KEY))
    (moves, made, weight), kept = batch.extras, batch.extras.weight > 0
    rows = zip(batch.obs.value[0], *batch.next_obs.value[0], weight, moves, made, strict=True)
    found = {(*row[:4], *row[4][row[5]]) for row, keep in zip(rows, kept, strict=True) if keep}
    assert found == {(0, 100, 102, 1, 0, 1, 2), (3, 103, 104, 1.5, 3, 4), (5, 105, 107, 1, 5, 6, 7)}
    assert not batch.reward.any()


@pytest.mark.slow
def test_rewards_change_neither_the_learning_nor_the_saved_policy():
    paid, fined = (
        train("empowerment", toys.Aim(scale=scale, discrete=True), steps=2000) for scale in (1, -50)
    )
    assert same(paid.state, fined.state) and same(paid.policy.policy, fined.policy.policy)
    assert paid.policy.origin.steps == fined.policy.origin.steps == 2000


class Wire(toys.Counter):
    """Sends one bit for three of four actions and the other for the last, wrongly 1 time in 10."""

    observation_space = spaces.Dict(bit=spaces.Discrete(2))
    action_space = spaces.MultiBinary(2)

    def step(self, action):
        return {"bit": int(action.all() != (self.np_random.random() < 0.1))}, *super().step(0)[1:]

    def observe(self):
        return {"bit": 0}


def entropy(chance):
    return -chance * np.log(chance) - (1 - chance) * np.log(1 - chance)


@pytest.mark.slow
@pytest.mark.parametrize(("uniform", "ones"), [(False, 0.5), (True, 0.3)])
def test_it_finds_the_capacity_of_a_noisy_channel(uniform, ones):
    given = {"horizon": 1, "uniform_source": uniform, "decay_steps": 25_000, "progress": False}
    run = rlcanon.train("empowerment", Wire, steps=30_000, **given)
    estimates = rlcanon.empowerment(run.path, [{"bit": 0}, {"bit": 1}])
    np.testing.assert_allclose(estimates, entropy(ones) - entropy(0.1), atol=0.03)


@pytest.mark.slow
def test_it_keeps_out_of_the_holes_of_a_gymnasium_lake():
    run = rlcanon.train(
        "empowerment", "FrozenLake-v1", env_args={"is_slippery": False}, steps=30_000
    )
    assert rlcanon.evaluate(run.policy, episodes=1).lengths == [100]
    rules = gymnasium.make("FrozenLake-v1", is_slippery=False).unwrapped.P
    successors = np.array([[way[0][1] for way in ways.values()] for ways in rules.values()])
    exact, ice = np.log(reachable_counts(successors, 3)), [0, 1, 2, 4, 6, 8, 9, 10]
    assert np.abs(rlcanon.empowerment(run.policy, ice) - exact[ice]).mean() < 0.15


@pytest.mark.slow
def test_illegal_actions_are_never_taken():
    run = train("empowerment", toys.Masked)
    assert rlcanon.evaluate(run.policy, toys.Masked).mean == 5


@pytest.mark.slow
def test_it_learns_the_rooms_and_draws_them(rlcanon_command):
    run = rlcanon.train("empowerment", steps=300_000, decay_steps=300_000, progress=False)
    assert measure(run)[SHARE] > 0.5
    status, out, _ = rlcanon_command("map", "--output", "maps/rooms.png", "--json")
    assert status == 0 and json.loads(out)["error"] < 0.15 and Path("maps/rooms.png").exists()
    found = rlcanon.empowerment_map(run)
    assert found.exact[0, 1, 1] == pytest.approx(np.log(10)) and np.isnan(found.exact[0, 0, 0])


@pytest.mark.slow
def test_the_papers_network_trains_and_is_loaded():
    run = rlcanon.train("empowerment", preset="paper", steps=1500, progress=False)
    assert rlcanon.load(run.path).parameter_count == 110_591 + 10_605  # with the gains


@pytest.mark.parametrize(
    ("env", "given", "cause"),
    [
        (toys.Spaces(), {}, "needs discrete actions"),
        (toys.Spaces(actions=spaces.MultiBinary(11)), {}, "1,024 actions"),
        ("CartPole-v1", {"max_steps": 2}, "--horizon"),
        ("CartPole-v1", {"network": "slate-critic", "hidden": None}, "cannot train"),
    ],
)
def test_what_it_cannot_serve_is_refused(env, given, cause):
    with pytest.raises(rlcanon.UsageError, match=cause):
        train("empowerment", env, **given)
    assert not Path("runs").exists()
