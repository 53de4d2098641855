"""Soft actor-critic, with a learned temperature (Haarnoja and others, 2018)."""

import dataclasses
import math
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.contracts import Learner, Policy
from rlcanon.core.features import Inputs
from rlcanon.core.records import Clock, Metrics, Obs, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.critics import Critics, bootstrapped, q, squared_errors
from rlcanon.learners.optimising import Trainee, minibatches, row
from rlcanon.maths.distributions import Normal
from rlcanon.maths.weights import Weights
from rlcanon.networks.actor_critic import Widened
from rlcanon.networks.blueprint import Blueprint
from rlcanon.policies.kinds import Greedy
from rlcanon.policies.sampling import next_noise, no_noise


class SACState(NamedTuple):
    actor: Trainee[tuple[Widened, Array]]  # with the temperature's logarithm
    critics: Trainee[Critics]
    targets: Weights[Critics]


def pi(actor: Widened, obs: Obs, noise: Array) -> tuple[Array, Array]:
    """The tanh of a Gaussian draw, and its log-density."""
    mean, log_deviation = jnp.split(actor.inner(obs.value), 2, axis=-1)
    log_deviation = jnp.clip(log_deviation, -20, 2)
    drawn = mean + jnp.exp(log_deviation) * noise
    log_slope = 2 * (math.log(2) - drawn - jax.nn.softplus(-2 * drawn))  # of tanh
    standard = Normal(jnp.zeros_like(noise), jnp.zeros_like(noise)).log_probability(noise)
    return jnp.tanh(drawn), standard - (log_deviation + log_slope).sum(-1)


def smallest(critics: Critics, obs: Obs, action: Array) -> Array:
    return jnp.stack([q(critic, obs, action) for critic in critics]).min(0)


class Squashed(Policy):
    """Draws from the actor, and acts uniformly at random while warming up."""

    actor: Widened
    correlation: float | None
    warming_up: Array

    def start(self, slots: Array) -> Any:
        return no_noise(self.correlation, len(slots), self.actor.spare)

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        shape = len(obs.time), self.actor.spare
        noise, memory = next_noise(self.correlation, memory, obs, shape, key)
        uniform = jax.lax.erf(noise / 2**0.5)
        return memory, jnp.where(self.warming_up, uniform, pi(self.actor, obs, noise)[0]), ()


class SAC(Learner):
    """One update is `policy_freq` steps of the critics and their targets, then one of the actor."""

    metrics: ClassVar[tuple[str, ...]] = ("critic_loss", "entropy", "temperature")

    spec: Spec = eqx.field(static=True)
    frames: int = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    policy_freq: int = eqx.field(static=True)
    learning_rate: float
    discount: float
    tau: float
    temperature: float
    target_entropy: float
    noise_correlation: float | None

    @property
    def actor_network(self) -> Blueprint:
        return dataclasses.replace(self.network, spare=self.spec.actions.size)

    def init(self, key: Array) -> SACState:
        inputs = Inputs.of(self.spec.observations).stacked(self.frames)
        size = self.spec.actions.size
        actor: Any = self.actor_network.build(inputs, size, keys.child(key, 2))
        critics = Trainee.of(
            tuple(self.network.build(inputs.plus(size), 1, keys.child(key, i)) for i in (0, 1))
        )
        log_temperature = jnp.log(jnp.float32(self.temperature))
        return SACState(Trainee.of((actor, log_temperature)), critics, critics.weights)

    def policy(self, state: SACState) -> Policy:
        return Greedy(state.actor.tree[0], self.actor_network, self.spec.actions)

    def explorer(self, state: SACState, clock: Clock) -> Policy:
        return Squashed(state.actor.tree[0], self.noise_correlation, clock.warming_up)

    def targets(self, state: SACState, steps: Step, noise: Array) -> Array:
        """y = r + discount (min Q'(s', a') - alpha log pi(a' | s'))."""
        actor, log_temperature = state.actor.tree
        action, log_density = pi(actor, steps.next_obs, noise)
        value = smallest(state.targets.tree, steps.next_obs, action)
        return bootstrapped(steps, self.discount, value - jnp.exp(log_temperature) * log_density)

    def actor_loss(
        self, trained: tuple[Widened, Array], critics: Critics, obs: Obs, noise: Array
    ) -> tuple[Array, Array]:
        """The actor's loss and the temperature's, which share no gradient; and the entropy."""
        (actor, log_temperature), still = trained, jax.lax.stop_gradient
        action, log_density = pi(actor, obs, noise)
        entropy = -log_density.mean()
        gain = smallest(critics, obs, action).mean() + still(jnp.exp(log_temperature)) * entropy
        excess = still(entropy) - self.target_entropy * self.spec.actions.size
        return log_temperature * excess - gain, entropy

    def update(
        self, state: SACState, batch: Step, clock: Clock, key: Array
    ) -> tuple[SACState, Metrics]:
        parts = minibatches(batch, self.policy_freq)
        shape = self.policy_freq + 1, *parts.action.shape[1:]
        noise = jax.random.normal(keys.philox(key), shape, jnp.float32)

        def fit(state: SACState, part: tuple[Step, Array]) -> tuple[SACState, Array]:
            steps, targets = part[0], self.targets(state, *part)
            critics, loss = state.critics.minimise(
                lambda critics: squared_errors(critics, steps, targets), self.learning_rate
            )
            moved = state.targets.toward(critics.weights, self.tau)
            return state._replace(critics=critics, targets=moved), loss

        state, losses = jax.lax.scan(fit, state, (parts, noise[1:]))
        gradient, entropy = jax.grad(self.actor_loss, has_aux=True)(
            state.actor.tree, state.critics.tree, row(parts.obs, -1), noise[0]
        )
        actor = state.actor.follow(Weights.of(gradient).vector, self.learning_rate)
        figures = losses.mean(), entropy, jnp.exp(actor.tree[1])
        return state._replace(actor=actor), dict(zip(self.metrics, figures, strict=True))
