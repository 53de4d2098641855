"""Deep Q-learning (Mnih and others, 2013 and 2015). The defaults here are the 2013 rule."""

from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array

from rlcanon.core.actions import Choices
from rlcanon.core.contracts import ERRORS, Learner, Policy
from rlcanon.core.features import Inputs
from rlcanon.core.records import Clock, Metrics, Obs, Step
from rlcanon.learners.optimising import descend, descent_rule, linearly, row
from rlcanon.networks.blueprint import Blueprint
from rlcanon.networks.surgery import with_body_of
from rlcanon.nn.network import Network
from rlcanon.policies.exploring import EpsilonGreedy
from rlcanon.policies.kinds import Greedy, best


class QState(NamedTuple):
    network: Network
    target: Network | None
    optimiser: Any
    updates: Array


class DQN(Learner):
    """With several choices in one action, its value is the mean of theirs."""

    metrics: ClassVar[tuple[str, ...]] = ("loss", "value")

    inputs: Inputs = eqx.field(static=True)
    actions: Choices = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    optimiser: str = eqx.field(static=True)
    learning_rate: float
    learning_rate_share: float
    decay_steps: float
    discount: float
    final_epsilon: float
    exploration_steps: float
    persistence: int = eqx.field(static=True, default=1)
    gradient_clip: float | None = None
    gradient_clamp: float | None = None
    target_period: int | None = None
    clip_error: bool = eqx.field(static=True, default=False)
    double: bool = eqx.field(static=True, default=False)
    donor: Network | None = None  # whose weights it starts from
    keeps_head: bool = eqx.field(static=True, default=False)
    telling: bool = eqx.field(static=True, default=False)  # for a shaper that steers exploration

    def init(self, key: Array) -> QState:
        network = self.network.build(self.inputs, self.actions.outputs, key)
        if self.donor is not None:
            network = (
                self.donor if self.keeps_head else with_body_of(network, self.donor, self.inputs)
            )
        target = None if self.target_period is None else network
        return QState(network, target, self.rule(1).init(network), jnp.int32(0))

    def policy(self, state: QState) -> Policy:
        return Greedy(state.network, self.network, self.actions)

    def explorer(self, state: QState, clock: Clock) -> Policy:
        actor, epsilon = self.actor(state), self.epsilon(clock)
        return EpsilonGreedy(actor, epsilon, self.persistence, self.actions, self.telling)

    def actor(self, state: QState) -> Policy:
        """What acts in training, when the action is not random."""
        return self.policy(state)

    def epsilon(self, clock: Clock) -> Array:
        falling = linearly(1.0, self.final_epsilon, clock.steps, self.exploration_steps)
        return jnp.where(clock.warming_up, 1.0, falling)

    def rate(self, clock: Clock) -> Array:
        share = linearly(1.0, self.learning_rate_share, clock.steps, self.decay_steps)
        return self.learning_rate * share

    def targets(self, state: QState, steps: Step) -> Array:
        """y = r + discount max Q(s', a'), by the target network if there is one."""
        judged = (state.target or state.network)(steps.next_obs.value)
        ranked = state.network(steps.next_obs.value) if self.double else judged
        ahead = best_value(self.actions, judged, ranked, steps.next_obs)
        return steps.reward + jnp.where(
            steps.terminated, 0, self.discount**steps.extras.span * ahead
        )

    def fit(self, values: Array, targets: Array, steps: Step) -> tuple[Array, Metrics]:
        """The Huber loss has the clipped error as its gradient."""
        chosen = value_of(self.actions, values, steps.action)
        errors = jax.lax.stop_gradient(targets) - chosen
        losses = optax.huber_loss(errors) if self.clip_error else errors**2
        loss = mean_over(steps, losses)
        return loss, {"loss": loss, "value": mean_over(steps, chosen), ERRORS: errors}

    def loss(self, network: Network, state: QState, batch: Step, key: Array) -> tuple[Array, Any]:
        steps = row(batch, 0)
        return self.fit(network(steps.obs.value), self.targets(state, steps), steps)

    def rule(self, terms: int) -> optax.GradientTransformation:
        return descent_rule(self.optimiser, terms, self.gradient_clip, self.gradient_clamp)

    def update(
        self, state: QState, batch: Step, clock: Clock, key: Array
    ) -> tuple[QState, Metrics]:
        gradient, metrics = jax.grad(self.loss, has_aux=True)(state.network, state, batch, key)
        rule, rate = self.rule(batch.reward.size), self.rate(clock)
        network, optimiser = descend(rule, state.network, state.optimiser, gradient, rate)
        target, updates = state.target, state.updates
        if self.target_period is not None:
            target, updates = lagging(target, network, updates, self.target_period)
        return QState(network, target, optimiser, updates), metrics


def lagging(target: Any, network: Any, updates: Array, period: int) -> tuple[Any, Array]:
    """The target network after one more update, and the updates since it was last copied."""
    updates = (updates + 1) % period
    # A loop of one turn or none, since a conditional would copy the weights every time.
    return jax.lax.fori_loop(0, jnp.int32(updates == 0), lambda *_: network, target), updates


def marks(actions: Choices, action: Array) -> Array:
    """[batch, outputs]: each output's share in an action."""
    return jax.nn.one_hot(action + actions.offsets, actions.outputs).mean(-2)


def value_of(actions: Choices, values: Array, action: Array) -> Array:
    """Q(s, a), from Q(s, .)."""
    return (values * marks(actions, action)).sum(-1)


def best_value(actions: Choices, judged: Array, ranked: Array, obs: Obs) -> Array:
    """The value that `judged` gives to the legal action that `ranked` puts first."""
    return value_of(actions, judged, best(actions, ranked, obs.mask))


def mean_over(steps: Step, terms: Array) -> Array:
    """By the weights that the source gave, and leaving out its padding."""
    return (steps.extras.weight * terms).sum() / (steps.extras.span > 0).sum()
