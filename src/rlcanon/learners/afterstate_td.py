"""TD(lambda) on afterstates (Szubert and Jaskowski, 2014), from each round's own moves."""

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
from rlcanon.envs.afterstates import AfterstateEnv
from rlcanon.learners.muon import MUON
from rlcanon.learners.optimising import descend
from rlcanon.maths.moments import Moments
from rlcanon.maths.returns import lambda_returns
from rlcanon.networks.blueprint import Blueprint
from rlcanon.nn.network import Network, as_rows
from rlcanon.policies.lookahead import Lookahead

_RISING_ROUNDS = 50  # the rate rises from zero while Adam's statistics form


class AfterstateTDState(NamedTuple):
    network: Network
    adam: Any
    average: Network
    rewards: Moments


class Choice(NamedTuple):
    """What the explorer notes of a move, which spares the learner from valuing it again."""

    afterstate: Any
    value: Array
    best: Array  # the value of the state that it was made in
    greedy: Array


class Explorer(Policy):
    player: Lookahead
    epsilon: float

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Choice]:
        moves = self.player.moves(self.player.states(obs), obs.mask)
        count, options = moves.worths.shape
        luck = jax.random.uniform(keys.philox(key), (count, 1 + options), jnp.float32)
        at_random = jnp.where(obs.mask, luck[:, 1:], -jnp.inf)
        move = jnp.where(luck[:, :1] < self.epsilon, at_random, moves.worths).argmax(1)
        afterstate, value, worth = jax.tree.map(lambda x: x[jnp.arange(count), move], moves)
        choice = Choice(afterstate, value, moves.best, worth == moves.best)
        return memory, move[:, None].astype(jnp.int32), choice


class AfterstateTD(Learner):
    metrics: ClassVar[tuple[str, ...]] = ("loss", "value")

    spec: Spec = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    game: AfterstateEnv = eqx.field(static=True)
    learning_rate: float
    decay_rounds: float
    discount: float
    trace_decay: float
    epsilon: float
    averaging: float

    def init(self, key: Array) -> AfterstateTDState:
        network = self.network.build(Inputs.of(self.spec.observations), 1, key)
        return AfterstateTDState(network, MUON.init(network), network, Moments.empty())

    def policy(self, state: AfterstateTDState) -> Policy:
        return self.player(state.average, state.rewards)

    def explorer(self, state: AfterstateTDState, clock: Clock) -> Policy:
        return Explorer(self.player(state.network, state.rewards), self.epsilon)

    def player(self, network: Network, rewards: Moments) -> Lookahead:
        unit, discount = rewards.root_mean_square, jnp.float32(self.discount)
        return Lookahead(network, unit, discount, self.network, self.spec.observations, self.game)

    def next_values(self, player: Lookahead, steps: Step) -> Array:
        """The value of the state after each step. Most were noted with the following move."""
        states = player.states(steps.next_obs)

        def afresh() -> Array:
            return player.moves(as_rows(states)).best.reshape(steps.reward.shape)

        def as_noted() -> Array:
            last = player.moves(jax.tree.map(lambda x: x[-1], states)).best
            return jnp.concatenate([steps.extras.best[1:], last[None]])

        values = jax.lax.cond(steps.truncated.any(), afresh, as_noted)
        return jnp.where(steps.terminated, 0, values)

    def targets(self, player: Lookahead, steps: Step) -> Array:
        """Lambda-returns. A trace ends with its episode, its round, or a move made at random."""
        choices = steps.extras
        errors = self.next_values(player, steps) - choices.value
        goes_on = jnp.roll(choices.greedy, -1, 0) & ~(steps.terminated | steps.truncated)
        decays, nothing = goes_on * self.discount * self.trace_decay, jnp.zeros_like(errors)
        return choices.value + lambda_returns(errors, decays, nothing, jnp.ones_like(errors))

    def update(
        self, state: AfterstateTDState, batch: Step, clock: Clock, key: Array
    ) -> tuple[AfterstateTDState, Metrics]:
        targets = self.targets(self.player(state.network, state.rewards), batch).ravel()
        rewards = state.rewards.including(batch.reward.ravel())

        def loss(network: Network) -> Array:
            # Compressing the targets would learn the mean of their roots, which is too low.
            player = self.player(network, rewards)
            outputs = player.output(as_rows(batch.extras.afterstate))
            errors = player.expand(outputs) - targets
            return jnp.mean((errors / jax.lax.stop_gradient(player.slope(outputs))) ** 2)

        error, gradient = jax.value_and_grad(loss)(state.network)
        rise = jnp.minimum((clock.round + 1.0) / _RISING_ROUNDS, 1)
        rate = self.learning_rate * rise / jnp.sqrt(1 + clock.round / self.decay_rounds)
        network, adam = descend(MUON, state.network, state.adam, gradient, rate)
        share = 1 / (1 + self.averaging * clock.round)
        average = jax.tree.map(lambda old, new: old + share * (new - old), state.average, network)
        metrics = {"loss": error, "value": batch.extras.value.mean()}
        return AfterstateTDState(network, adam, average, rewards), metrics
