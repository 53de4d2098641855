"""The contracts that later agents lean on: memory, extras, shapers and common starts."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import probes
import pytest
from helpers import replay, same, train

from rlcanon.agents.td3 import TD3, assemble
from rlcanon.core import keys
from rlcanon.core.compiling import Flat
from rlcanon.core.contracts import Policy, Shaper
from rlcanon.envs.adapter import to_gymnasium
from rlcanon.envs.classic import CartPole
from rlcanon.envs.compiled import spec_of
from rlcanon.envs.pool import Pool
from rlcanon.envs.simulator import Simulator
from rlcanon.training.agent import Cadence
from rlcanon.training.compiled_collector import CompiledCollector
from rlcanon.training.host_collector import HostCollector

KEY = keys.from_seed(0)
both_paths = pytest.mark.parametrize("compiled", [True, False])


class Counting(Policy):
    """Remembers its steps, counting from a hundred times its slot, and records them."""

    def start(self, slots):
        return 100 * slots

    def __call__(self, memory, obs, key):
        return memory + 1, jnp.zeros((len(memory), 1), int), {"count": memory}


def gather(compiled, env, cadence):
    spec, policy = spec_of(env), Counting()
    if compiled:
        collector = CompiledCollector(env, spec, env.max_steps)
        return collector.gather(cadence, collector.init(cadence, policy, KEY), policy, KEY)[1:3]

    def make(_):
        return Simulator(to_gymnasium(env), None, None)

    collector = HostCollector(Pool(make(0), make, cadence.copies, 0), spec, env.max_steps, 0)
    return collector.gather(cadence, np.zeros(cadence.copies, int), Flat.of(policy), KEY, 0)


@both_paths
def test_an_episodes_end_clears_only_its_own_memory(compiled):
    steps, score = gather(compiled, CartPole(), Cadence(copies=6, steps=40))
    assert 0 < steps.terminated.sum(1).max() < 6
    assert same(steps.extras["count"], steps.obs.time + 100 * np.arange(6))
    assert same(steps.obs.first[1:], steps.terminated[:-1])
    assert (score.steps, score.episodes) == (240, steps.terminated.sum())
    assert score.returns == steps.next_obs.time[steps.terminated].sum()


@both_paths
def test_slots_with_one_start_play_the_same_episode(compiled):
    episodes, score = gather(compiled, CartPole(), Cadence(copies=7, episodes=40, starts=20))
    assert same(episodes.returns[:20], episodes.returns[20:])
    assert len(set(np.asarray(episodes.returns))) > 1
    assert same(episodes.returns, episodes.lengths)
    assert score.steps == episodes.lengths.sum()


@both_paths
def test_an_episodes_witness_is_any_of_its_observations(compiled):
    episodes, _ = gather(compiled, probes.Clock(), Cadence(copies=4, episodes=200, starts=1))
    assert np.bincount(episodes.obs.time, minlength=5).min() > 10


class Bonus(Shaper):
    def before_store(self, state, experience):
        return experience._replace(reward=experience.reward + 10)


@both_paths
def test_a_bonus_reaches_the_learner_and_never_the_score(compiled):
    def with_bonus(settings, parts):
        return dataclasses.replace(assemble(settings, parts), shapers=(Bonus(),))

    recipe = dataclasses.replace(TD3, assemble=with_bonus)
    run = train(recipe, probes.Clock(), compile_env=compiled)
    assert set(replay(run).reward) == {11}
    assert run.score == 5
    assert {line.split(",")[4] for line in (run.path / "metrics.csv").read_text().split()[1:]} == {
        "5"
    }
