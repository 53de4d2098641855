"""Deep recurrent Q-learning (Hausknecht and Stone, 2015): DQN's loss, averaged along sequences."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.records import Obs, Step
from rlcanon.learners.value.dqn import DQN, QState, best_value
from rlcanon.maths.returns import lambda_returns
from rlcanon.nn.network import Network


def from_zero(network: Network, obs: Obs) -> Array:
    """The values along each window, with a memory that starts empty."""
    return network.unroll(network.start(obs.time.shape[1]), obs.value, obs.first)[1]


def whole(batch: Step) -> Obs:
    """Each window's first observation, and all its successors."""
    return jax.tree.map(
        lambda now, then: jnp.concatenate([now[:1], then]), batch.obs, batch.next_obs
    )


class DRQN(DQN):
    trace_decay: float = 0.0
    prime_target: bool = eqx.field(static=True, default=False)

    def loss(self, network: Network, state: QState, batch: Step, key: Array) -> tuple[Array, Any]:
        values = from_zero(network, self.seen(batch))
        return self.fit(values[: len(batch.reward)], self.returns(state, batch, values), batch)

    def seen(self, batch: Step) -> Obs:
        """What the online network runs over: one step more if it chooses the target's action."""
        return whole(batch) if self.double else batch.obs

    def returns(self, state: QState, batch: Step, values: Array) -> Array:
        """The target network keeps a memory of its own."""
        target = state.target or state.network
        if self.prime_target:
            # Unless the window ends in a termination, the target must forget its first frame: a
            # value one step deeper into memory than any that is trained can grow without bound.
            obs = whole(batch)
            time = obs.time.at[1].multiply(batch.terminated[-1])
            judged = from_zero(target, obs._replace(time=time))[1:]
        else:
            judged = from_zero(target, batch.next_obs)
        ranked = values[1:] if self.double else judged
        ahead = best_value(self.actions, judged, ranked, batch.next_obs)
        discounts = jnp.where(batch.terminated, 0, self.discount)
        goes_on = jnp.roll(batch.extras.span, -1, axis=0)
        return lambda_returns(batch.reward, discounts, ahead, self.trace_decay * goes_on)
