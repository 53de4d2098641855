"""The deep successor representation (Kulkarni and others, 2016): Q(s, a) = w . m(s, a)."""

from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array

from rlcanon.core import keys
from rlcanon.core.actions import Choices
from rlcanon.core.records import Clock, Metrics, Obs, Step
from rlcanon.learners.optimising import descend, row
from rlcanon.learners.value.dqn import DQN, lagging, marks
from rlcanon.networks.dsr import SuccessorNetwork
from rlcanon.policies.kinds import best


class Phase(NamedTuple):
    """The weights that one loss trains, with their optimiser and their latest losses."""

    weights: Any
    optimiser: Any
    metrics: Metrics


class SuccessorState(NamedTuple):
    features: Phase  # a network without its branches: the encoder, the decoder and w
    branches: Phase
    target: SuccessorNetwork
    updates: Array

    @property
    def network(self) -> SuccessorNetwork:
        return with_branches(self.features.weights, self.branches.weights)


class DSR(DQN):
    """It explores as DQN does. With several choices in one action, m is the mean of theirs."""

    metrics: ClassVar[tuple[str, ...]] = ("reward_loss", "decoder_loss", "successor_loss", "value")

    target_period: int = 1
    batch_size: int = eqx.field(static=True, default=32)
    successors_of: str = eqx.field(static=True, default="greedy")
    decoder_weight: float = 1.0
    reward_half_life: float = 1.0
    least_reward_share: float = 1.0
    value_weight: float = 0.0

    def init(self, key: Array) -> Any:
        network, rule = self.network.build(self.inputs, self.actions.outputs, key), self.rule(1)
        features, branches = (
            Phase(weights, rule.init(weights), dict.fromkeys(names, jnp.float32(0)))
            for weights, names in [
                (with_branches(network, ()), self.metrics[:2]),
                (network.branches, self.metrics[2:]),
            ]
        )
        return SuccessorState(features, branches, network, jnp.int32(0))

    def reward_loss(self, network: SuccessorNetwork, steps: Step) -> tuple[Array, Metrics]:
        """(r - w . phi(s'))^2, and the error of decoding s'."""
        phi, next_phi = network.encode(steps.obs.value), network.encode(steps.next_obs.value)
        earned = network.earned(phi, marks(self.actions, steps.action), next_phi)
        weight = steps.extras.weight
        error = (weight * (steps.reward - network.values(earned)) ** 2).mean()
        distortion = (weight * network.distortion(next_phi, steps.next_obs.value)).mean()
        loss = error + self.decoder_weight * distortion
        return loss, {"reward_loss": error, "decoder_loss": distortion}

    def successor_loss(
        self, branches: Any, state: SuccessorState, steps: Step
    ) -> tuple[Array, Metrics]:
        """m(s, a) against phi(s') + discount m(s', a'), both by the target network."""
        network, target = with_branches(state.features.weights, branches), state.target
        phi, next_phi = network.encode(steps.obs.value), target.encode(steps.next_obs.value)
        chosen, onward = marks(self.actions, steps.action), target.successors(steps.next_obs.value)
        future = mixed(self.followed(target.values(onward), steps.next_obs), onward)
        future = jnp.where(steps.terminated[:, None], 0, self.discount * future)
        m = mixed(chosen, network.successors(steps.obs.value))
        errors = target.earned(phi, chosen, next_phi) + future - m
        loss = (optax.huber_loss(errors) if self.clip_error else errors**2).mean()
        # Errors along w are those of Q. Weighting them more leaves the fixed point where it is.
        along_w = self.value_weight * (target.values(errors) ** 2).mean()
        return loss + along_w, {"successor_loss": loss, "value": network.values(m).mean()}

    def followed(self, values: Array, obs: Obs) -> Array:
        """The share of each action in the policy whose successors are learned."""
        if self.successors_of == "random":
            return uniform(self.actions, obs)
        return marks(self.actions, best(self.actions, values, obs.mask))

    def update(self, state: Any, batch: Step, clock: Clock, key: Array) -> tuple[Any, Metrics]:
        steps, size, rate = row(batch, 0), self.batch_size, self.rate(clock)

        def trained(phase: Phase, terms: int, loss: Any, *given: Any) -> Phase:
            rule = self.rule(terms)
            gradient, metrics = jax.grad(loss, has_aux=True)(phase.weights, *given)
            return Phase(*descend(rule, phase.weights, phase.optimiser, gradient, rate), metrics)

        def reward_phase(_: Any, phase: Phase) -> Phase:
            return trained(phase, size, self.reward_loss, jax.tree.map(lambda x: x[-size:], steps))

        # The reward phase comes ever more seldom, so that the successors' features settle.
        share = jnp.maximum(0.5 ** (clock.steps / self.reward_half_life), self.least_reward_share)
        due = jax.random.uniform(keys.philox(key), (), jnp.float32) < share
        # A loop of one turn or none, since a conditional would copy the weights every time.
        features = jax.lax.fori_loop(0, jnp.int32(due), reward_phase, state.features)
        state, plain = state._replace(features=features), jax.tree.map(lambda x: x[:size], steps)
        terms = size * len(state.target.reward.weight)
        branches = trained(state.branches, terms, self.successor_loss, state, plain)
        state = state._replace(branches=branches)

        target, updates = lagging(state.target, state.network, state.updates, self.target_period)
        metrics = state.features.metrics | state.branches.metrics
        return state._replace(target=target, updates=updates), metrics


def with_branches(network: SuccessorNetwork, branches: Any) -> SuccessorNetwork:
    return eqx.tree_at(lambda network: network.branches, network, branches)


def uniform(actions: Choices, obs: Obs) -> Array:
    """Each branch's share in a random legal action."""
    legal = jnp.ones((*obs.time.shape, actions.outputs)) if obs.mask is None else obs.mask
    choices = jnp.split(legal.astype(jnp.float32), actions.offsets[1:], axis=-1)
    shares = [flags / jnp.maximum(flags.sum(-1, keepdims=True), 1) for flags in choices]
    return jnp.concatenate(shares, axis=-1) / actions.size


def mixed(shares: Array, successors: Array) -> Array:
    return (shares[..., None] * successors).sum(-2)
