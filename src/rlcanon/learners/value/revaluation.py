"""Re-valuing a successor network: when only the rewards change, only w need be learned."""

from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from rlcanon.core.records import Clock, Metrics, Step
from rlcanon.learners.optimising import row
from rlcanon.learners.value.dqn import DQN, marks
from rlcanon.policies.kinds import Greedy
from rlcanon.policies.successors import weighted

# The saved w counts as much as this many batches would, if their features had a size of one.
PRIOR, LEAST_PRIOR = 1.0, 1e-4


class Regression(NamedTuple):
    """Means over the batches so far: of phi phi', and of phi times the saved w's error."""

    w: Array
    gram: Array
    cross: Array
    batches: Array


class Revaluation(DQN):
    """Least squares, drawn toward the saved w, so that what has not been seen keeps its reward."""

    metrics: ClassVar[tuple[str, ...]] = ("reward_loss",)

    saved: Any = None  # the successor network
    batch_size: int = eqx.field(static=True, default=32)

    def init(self, key: Array) -> Any:
        w = self.saved.reward.weight[:, 0]
        return Regression(w, jnp.zeros(2 * w.shape, w.dtype), jnp.zeros_like(w), jnp.float32(0))

    def policy(self, state: Any) -> Greedy:
        return Greedy(weighted(self.saved, state.w), self.network, self.actions)

    def update(self, state: Any, batch: Step, clock: Clock, key: Array) -> tuple[Any, Metrics]:
        saved, steps = self.saved, jax.tree.map(lambda x: x[-self.batch_size :], row(batch, 0))
        before, after = saved.encode(steps.obs.value), saved.encode(steps.next_obs.value)
        phi = saved.earned(before, marks(self.actions, steps.action), after)
        shares, batches = phi.T * steps.extras.weight / len(phi), state.batches + 1
        gram = state.gram + (shares @ phi - state.gram) / batches
        cross = state.cross + (shares @ (steps.reward - saved.values(phi)) - state.cross) / batches
        ridge = jnp.maximum(PRIOR / batches, LEAST_PRIOR) * jnp.eye(len(gram), dtype=gram.dtype)
        w = saved.reward.weight[:, 0] + jnp.linalg.solve(gram + ridge, cross)
        loss = (steps.extras.weight * (steps.reward - phi @ state.w) ** 2).mean()
        return Regression(w, gram, cross, batches), {"reward_loss": loss}
