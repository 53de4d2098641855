"""Twin Delayed DDPG (Fujimoto, van Hoof and Meger, 2018). Actions lie in [-1, 1]."""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core import keys
from rlcanon.core.contracts import Learner, Policy
from rlcanon.core.features import Inputs
from rlcanon.core.records import Clock, Metrics, Obs, Step
from rlcanon.core.spec import Spec
from rlcanon.learners.critics import Critics, bootstrapped, mu, q, squared_errors
from rlcanon.learners.optimising import Trainee, minibatches, row
from rlcanon.maths.weights import Weights
from rlcanon.networks.blueprint import Blueprint
from rlcanon.nn.network import Network
from rlcanon.policies.correlated import OrnsteinUhlenbeck
from rlcanon.policies.exploring import GaussianNoise
from rlcanon.policies.kinds import Greedy


class TD3State(NamedTuple):
    actor: Trainee[Network]
    critics: Trainee[Critics]
    target_actor: Weights[Network]
    target_critics: Weights[Critics]


class TD3(Learner):
    """One update is `policy_freq` steps of the critics, then one of the actor and the targets."""

    metrics: ClassVar[tuple[str, ...]] = ("critic_loss", "actor_loss")

    spec: Spec = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    critics: int = eqx.field(static=True)
    policy_freq: int = eqx.field(static=True)
    learning_rate: float
    discount: float
    tau: float
    policy_noise: float
    noise_clip: float
    exploration_noise: float
    noise_reversion: float | None = None
    frames: int = eqx.field(static=True, default=1)

    def init(self, key: Array) -> TD3State:
        size = self.spec.actions.size
        inputs = Inputs.of(self.spec.observations).stacked(self.frames)
        actor = Trainee.of(self.network.build(inputs, size, keys.child(key, self.critics)))
        critics = Trainee.of(
            tuple(
                self.network.build(inputs.plus(size), 1, keys.child(key, index))
                for index in range(self.critics)
            )
        )
        return TD3State(actor, critics, actor.weights, critics.weights)

    def policy(self, state: TD3State) -> Policy:
        return Greedy(state.actor.tree, self.network, self.spec.actions)

    def explorer(self, state: TD3State, clock: Clock) -> Policy:
        noisy = self.policy(state), self.exploration_noise, clock.warming_up
        if self.noise_reversion is None:
            return GaussianNoise(*noisy)
        return OrnsteinUhlenbeck(*noisy, self.noise_reversion, self.spec.actions.size)

    def targets(self, state: TD3State, steps: Step, key: Array) -> Array:
        """Clipped double Q-learning, at a smoothed target action."""
        noise = jax.random.normal(keys.philox(key), steps.action.shape, jnp.float32)
        noise = jnp.clip(self.policy_noise * noise, -self.noise_clip, self.noise_clip)
        action = jnp.clip(mu(state.target_actor.tree, steps.next_obs) + noise, -1, 1)
        values = jnp.stack(
            [q(critic, steps.next_obs, action) for critic in state.target_critics.tree]
        )
        return bootstrapped(steps, self.discount, values.min(0))

    def critic_loss(self, critics: Critics, steps: Step, targets: Array) -> Array:
        return squared_errors(critics, steps, targets)

    def actor_loss(self, actor: Network, critics: Critics, obs: Obs) -> Array:
        return -q(critics[0], obs, mu(actor, obs)).mean()

    def update(
        self, state: TD3State, batch: Step, clock: Clock, key: Array
    ) -> tuple[TD3State, Metrics]:
        # The target networks stand still until the actor moves, so one pass serves every step.
        targets = self.targets(state, row(batch, 0), key)
        parts = minibatches((batch, targets[None]), self.policy_freq)

        def fit(critics: Trainee[Critics], part: tuple[Step, Array]) -> tuple[Trainee, Array]:
            return critics.minimise(lambda c: self.critic_loss(c, *part), self.learning_rate)

        critics, critic_losses = jax.lax.scan(fit, state.critics, parts)
        obs = row(parts[0].obs, -1)
        actor, actor_loss = state.actor.minimise(
            lambda actor: self.actor_loss(actor, critics.tree, obs), self.learning_rate
        )
        target_actor = state.target_actor.toward(actor.weights, self.tau)
        target_critics = state.target_critics.toward(critics.weights, self.tau)
        metrics = {"critic_loss": critic_losses.mean(), "actor_loss": actor_loss}
        return TD3State(actor, critics, target_actor, target_critics), metrics
