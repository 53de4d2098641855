"""The scaling of a successor network, which must still hold when its rewards are learned anew."""

import dataclasses
from typing import Any

from rlcanon.core.contracts import Policy, Shaper
from rlcanon.core.records import Step
from rlcanon.maths.moments import Moments
from rlcanon.networks.dsr import SuccessorNetwork
from rlcanon.policies.successors import changed, weighted
from rlcanon.shapers.normalise import ScaleRewards


class ScaleRewardWeights(ScaleRewards):
    """Its policy's reward weights, and so its values, are in the environment's own units again."""

    def wrap(self, state: Moments, policy: Policy) -> Policy:
        size = state.root_mean_square
        return changed(policy, SuccessorNetwork, lambda n: weighted(n, size * n.reward.weight))


class AsSaved(Shaper):
    """Scales observations as one layer of a saved policy does, and never changes."""

    layer: Any  # with no inner policy

    def after_draw(self, state: Any, batch: Step) -> Step:
        """What the layer would show its inner policy."""
        showing = dataclasses.replace(self.layer, inner=lambda memory, obs, key: obs)
        return batch.map_obs(lambda obs: showing((), obs, None))

    def wrap(self, state: Any, policy: Policy) -> Policy:
        return dataclasses.replace(self.layer, inner=policy)
