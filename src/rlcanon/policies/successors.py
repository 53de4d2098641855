"""Reaching the successor network of a policy, through whatever prepares its observations."""

from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
from jax import Array

from rlcanon.core.contracts import Policy
from rlcanon.core.errors import UsageError
from rlcanon.core.records import Obs
from rlcanon.networks.dsr import SuccessorNetwork
from rlcanon.policies import kinds
from rlcanon.policies.kinds import Greedy
from rlcanon.policies.trained import TrainedPolicy

T = TypeVar("T")


class Probe(Policy):
    """Acts as its inner policy does. Its extras are what `read` finds in that one's network."""

    inner: Greedy
    read: Callable[[Any, Obs], Any] = eqx.field(static=True)

    def __call__(self, memory: Any, obs: Obs, key: Array) -> tuple[Any, Array, Any]:
        return memory, self.inner(memory, obs, key)[1], self.read(self.inner.network, obs)


def changed(tree: T, kind: type, change: Callable[[Any], Any]) -> T:
    """With each part of that kind replaced."""

    def is_kind(part: Any) -> bool:
        return isinstance(part, kind)

    return jax.tree.map(lambda part: change(part) if is_kind(part) else part, tree, is_leaf=is_kind)


def probed(policy: Policy, read: Callable[[Any, Obs], Any]) -> Policy:
    return changed(policy, Greedy, lambda greedy: Probe(greedy, read))


def weighted(network: SuccessorNetwork, w: Array) -> SuccessorNetwork:
    return eqx.tree_at(lambda network: network.reward.weight, network, w.reshape(-1, 1))


def layers(model: TrainedPolicy, use: str) -> list[Any]:
    """From the outermost policy in to the greedy one, if it is a model of dsr."""
    # Another agent may have trained a successor network, but not to give successors.
    if model.origin.agent != "dsr":
        raise UsageError(f"{use} needs a model of dsr, and this one is of {model.origin.agent}.")
    return kinds.layers(model.policy)
