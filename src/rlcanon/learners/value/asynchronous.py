"""A3C's value-based siblings (Mnih and others, 2016): a shared target network, and no replay."""

import abc
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.actions import Choices
from rlcanon.core.contracts import GradientLearner, Policy
from rlcanon.core.features import Inputs
from rlcanon.core.records import Clock, Metrics, Obs, Step
from rlcanon.learners.descent import Descending, Descent
from rlcanon.learners.optimising import linearly
from rlcanon.learners.policy.samples import returns
from rlcanon.learners.value.dqn import best_value, value_of
from rlcanon.maths.weights import Weights
from rlcanon.networks.blueprint import Blueprint
from rlcanon.nn.network import Network, as_rows
from rlcanon.policies.exploring import EpsilonGreedy, MixedEpsilon
from rlcanon.policies.kinds import Greedy

FINAL_EPSILONS, THEIR_CHANCES = (0.1, 0.01, 0.5), (0.4, 0.3, 0.3)


class AsyncState(NamedTuple):
    online: Descending
    target: Array
    updates: Array


class ValueLearner(Descent, GradientLearner):
    metrics: ClassVar[tuple[str, ...]] = ("loss", "value")

    inputs: Inputs = eqx.field(static=True)
    actions: Choices = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    discount: float
    exploration_steps: float
    target_period: int

    @abc.abstractmethod
    def targets(self, state: AsyncState, steps: Step, key: Array) -> Array: ...

    def init(self, key: Array) -> AsyncState:
        online = self.begin(self.network.build(self.inputs, self.actions.outputs, key))
        return AsyncState(online, online.weights.vector, jnp.int32(0))

    def policy(self, state: AsyncState) -> Policy:
        return Greedy(state.online.weights.tree, self.network, self.actions)

    def explorer(self, state: AsyncState, clock: Clock) -> Policy:
        finals = jnp.array(FINAL_EPSILONS, jnp.float32)
        epsilons = linearly(1.0, finals, clock.steps, self.exploration_steps)
        return MixedEpsilon(self.policy(state), epsilons, THEIR_CHANCES, self.actions)

    def next_values(self, state: AsyncState, steps: Step) -> Array:
        """Q(s', .) by the target network."""
        return along(state.online.weights.at(state.target).tree, steps.next_obs)

    def best_next_values(self, state: AsyncState, steps: Step) -> Array:
        values = self.next_values(state, steps)
        return best_value(self.actions, values, values, steps.next_obs)

    def gradients(self, state: AsyncState, batch: Step, key: Array) -> tuple[Array, Metrics]:
        targets = self.targets(state, batch, key)

        def loss(network: Network) -> tuple[Array, Metrics]:
            values = value_of(self.actions, along(network, batch.obs), batch.action)
            loss = ((targets - values) ** 2).mean()
            return loss, {"loss": loss, "value": values.mean()}

        gradient, metrics = jax.grad(loss, has_aux=True)(state.online.weights.tree)
        return Weights.of(gradient).vector, metrics

    def apply(self, state: AsyncState, gradient: Array, clock: Clock) -> AsyncState:
        online = self.follow(state.online, gradient, clock)
        updates = (state.updates + 1) % self.target_period
        return AsyncState(
            online, jnp.where(updates == 0, online.weights.vector, state.target), updates
        )


class OneStepQ(ValueLearner):
    def targets(self, state: AsyncState, steps: Step, key: Array) -> Array:
        return returns(steps, self.best_next_values(state, steps), self.discount, trace=0)


class NStepQ(ValueLearner):
    """Each step's return runs to the end of the round, so the last has one reward and so on."""

    def targets(self, state: AsyncState, steps: Step, key: Array) -> Array:
        return returns(steps, self.best_next_values(state, steps), self.discount, trace=1)


class Sarsa(ValueLearner):
    def targets(self, state: AsyncState, steps: Step, key: Array) -> Array:
        # After the round's last step, or a time limit, the action is one that it would have taken.
        obs, epsilon = as_rows((steps.next_obs, steps.extras))
        actor = EpsilonGreedy(self.policy(state), epsilon, 1, self.actions)
        drawn = actor(actor.start(obs.time), obs, key)[1].reshape(steps.action.shape)
        untaken = steps.truncated.at[-1].set(True)[..., None]
        action = jnp.where(untaken, drawn, jnp.roll(steps.action, -1, axis=0))
        values = value_of(self.actions, self.next_values(state, steps), action)
        return returns(steps, values, self.discount, trace=0)


def along(network: Network, obs: Obs) -> Array:
    return network.unroll((), obs.value, obs.first)[1]
