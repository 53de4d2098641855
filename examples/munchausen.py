"""A new agent from the shared parts: Munchausen DQN (Vieillard, Pietquin and Geist, 2020).

rlcanon train examples/munchausen.py:MDQN
"""

from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp

import rlcanon
from rlcanon.agents.replaying import ReplaySettings, cadence
from rlcanon.core.contracts import Learner
from rlcanon.core.settings import setting
from rlcanon.core.spec import Spec
from rlcanon.learners.optimising import Trainee, linearly, row
from rlcanon.maths.distributions import Categorical
from rlcanon.maths.weights import Weights
from rlcanon.networks.blueprint import Blueprint
from rlcanon.policies.exploring import EpsilonGreedy
from rlcanon.policies.kinds import Greedy
from rlcanon.replay.uniform import Replay
from rlcanon.shapers.normalise import ScaleRewards, observation_shapers
from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class MunchausenSettings(ReplaySettings):
    temperature: float = setting(0.03, "Of the softmax over values", above=0)
    log_policy_weight: float = setting(0.9, "Its share in the reward", at_least=0, at_most=1)
    target_period: int = setting(50, "Updates between copies to the target network", at_least=1)
    final_epsilon: float = setting(
        0.02, "The last chance of a random action", at_least=0, at_most=1
    )
    exploration_steps: int = setting(4000, "Steps over which that chance falls", at_least=0)


class State(NamedTuple):
    online: Trainee
    target: Weights
    updates: jax.Array


class Munchausen(Learner):
    metrics = ("loss",)

    spec: Spec = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    learning_rate: float
    discount: float
    temperature: float
    log_policy_weight: float
    target_period: int
    final_epsilon: float
    exploration_steps: float

    def init(self, key):
        online = Trainee.of(Greedy.new(self.spec, self.network, key).network)
        return State(online, online.weights, jnp.int32(0))

    def policy(self, state):
        return Greedy(state.online.tree, self.network, self.spec.actions)

    def explorer(self, state, clock):
        epsilon = linearly(1.0, self.final_epsilon, clock.steps, self.exploration_steps)
        epsilon = jnp.where(clock.warming_up, 1.0, epsilon)
        return EpsilonGreedy(self.policy(state), epsilon, 1, self.spec.actions)

    def softmax(self, values, obs):
        return Categorical.of(values / self.temperature, obs.mask, self.spec.actions.offsets)

    def targets(self, network, steps):
        now, later = network(steps.obs.value), network(steps.next_obs.value)
        taken = self.temperature * self.softmax(now, steps.obs).log_probability(steps.action)
        policy = self.softmax(later, steps.next_obs)
        future = (jnp.exp(policy.logs) * later).sum(-1) + self.temperature * policy.entropy()
        reward = steps.reward + self.log_policy_weight * jnp.maximum(taken, -1)
        return reward + jnp.where(steps.terminated, 0, self.discount * future)

    def update(self, state, batch, clock, key):
        steps = row(batch, 0)  # a batch is [time, rows], and replay draws a single time
        targets = self.targets(state.target.tree, steps)

        def loss(network):
            # With several choices in one action, its value is the sum of theirs.
            taken = steps.action + self.spec.actions.offsets
            values = jnp.take_along_axis(network(steps.obs.value), taken, -1).sum(-1)
            return ((values - targets) ** 2).mean()

        online, error = state.online.minimise(loss, self.learning_rate)
        updates = (state.updates + 1) % self.target_period
        target = state.target.toward(online.weights, updates == 0)
        return State(online, target, updates), {"loss": error}


def assemble(settings, parts):
    scaling = (ScaleRewards(),) if settings.scale_rewards else ()
    return Agent(
        parts.spec,
        learner=parts.new_learner(settings),
        source=Replay(settings.replay_size, settings.batch_size),
        shapers=(*observation_shapers(settings, parts.spec), *scaling),
        cadence=cadence(settings, parts.copies),
    )


MDQN = rlcanon.Recipe(
    name="m-dqn",
    summary="DQN that adds its own log-policy to the reward",
    home="CartPole-v1",
    settings=MunchausenSettings,
    learner=Munchausen,
    assemble=assemble,
    actions=("discrete",),
    presets={"default": {"steps": 50_000, "batch_size": 64}},
)
