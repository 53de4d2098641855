"""A policy as its user meets it: raw observations in, members of the action space out."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rlcanon.core import keys
from rlcanon.core.actions import Choices
from rlcanon.core.compiling import compiled, prepare_jax
from rlcanon.core.contracts import Policy
from rlcanon.core.errors import BadValue, UsageError
from rlcanon.core.records import Obs
from rlcanon.core.settings import number
from rlcanon.core.spec import Spec
from rlcanon.envs import atari, doom, wrappers
from rlcanon.nn.layer import parameter_count
from rlcanon.nn.network import Architecture
from rlcanon.policies.kinds import layers, with_core
from rlcanon.policies.marks import Marks

PLACE = "env", "env_args", "wrappers", "max_steps"


@dataclass(frozen=True)
class Origin:
    """Where a policy was trained, so that `test` and `gif` can go there again."""

    agent: str
    env: str
    env_args: list[str]
    wrappers: list[str]
    max_steps: int | None
    image_layout: str | None
    steps: int = 0
    score: float | None = None  # in the evaluation that chose it
    cut_at: int | None = None  # where that evaluation cut an episode that had not ended
    # Of a policy that knows several: each one's `PLACE` and spec. It plays the default one.
    tasks: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    default_task: int = 0

    def task(self, spec: Spec) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PLACE} | {"spec": spec.to_json()}

    def at(self, steps: int, score: float | None = None, cut_at: int | None = None) -> "Origin":
        return dataclasses.replace(self, steps=steps, score=score, cut_at=cut_at)


class TrainedPolicy:
    def __init__(self, policy: Policy, spec: Spec, origin: Origin, task: int | None = None) -> None:
        prepare_jax()
        self._whole, self.task = (policy, spec, origin), task
        if origin.tasks:
            index = origin.default_task if task is None else task - 1
            spec = Spec.from_json(origin.tasks[index]["spec"], origin.image_layout)
            origin = dataclasses.replace(origin, **{key: origin.tasks[index][key] for key in PLACE})
            policy = with_core(policy, layers(policy)[-1].for_task(index, spec.actions))
        self.policy, self.spec, self.origin = policy, spec, origin
        self._leaves, structure = jax.tree.flatten(jax.device_put(policy))
        self._decide = _decider(spec, structure)
        self._atari = wrappers.atari_paper(origin.wrappers)
        self._doom = wrappers.doom_side(origin.wrappers)
        self.reset()

    @property
    def parameter_count(self) -> int:
        """The weights of the networks that act, without any normaliser's statistics."""
        return parameter_count(_among(self.policy, Architecture))

    @property
    def attention(self) -> np.ndarray | None:
        """Over the pixels of the last observation acted on, if the network has attention."""
        from rlcanon.networks.darqn import Attending, Gaze

        networks, gazes = _among(self.policy, Attending), _among(self._episode, Gaze)
        return networks[0].heat(np.asarray(gazes[0].weights[0])) if gazes else None

    @property
    def marks(self) -> list[Marks]:
        """What a GIF should show of the last observation acted on."""
        return [marks.of(self.policy) for marks in _among(self._episode, Marks)]

    def for_task(self, task: int) -> "TrainedPolicy":
        """As it acts in one of the tasks that it knows, counted from 1."""
        return TrainedPolicy(
            *self._whole, number("task", int, task, 1, len(self.origin.tasks) or 1)
        )

    def reset(self) -> None:
        """Call at each episode's start: it clears the policy's memory."""
        self._episode = None

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The deterministic action for one raw observation."""
        actions = self.spec.actions
        try:
            value = self.pack(observation)
            if mask is not None:
                if not isinstance(actions, Choices):
                    raise BadValue("A mask applies only to discrete actions")
                mask = actions.pack_mask(mask)
                actions.check_playable(mask)
        except BadValue as error:
            raise UsageError(f"{error}. This policy has {self.spec}.") from None
        return actions.unpack(self.decide(value, mask))

    def pack(self, observation: Any) -> tuple[np.ndarray, ...]:
        """A raw observation, as a `Simulator` would convert it."""
        if self._atari and np.shape(observation)[1:] == (atari.SCREEN_WIDTH, 3):
            observation = atari.shrink(np.asarray(observation, np.uint8), self._atari)
        if self._doom and isinstance(observation, Mapping):
            observation = doom.shrink(observation, self._doom)
        return self.spec.observations.pack(observation)

    def to_torch(self) -> Any:
        """A `torch.nn.Module` that acts alike on a batch of raw observations."""
        from rlcanon.policies.exported import to_torch

        return to_torch(self)

    def decide(self, value: tuple[np.ndarray, ...], mask: np.ndarray | None) -> np.ndarray:
        """`act` without the conversions, for what a `Simulator` has already converted."""
        self._episode, action = self._decide(self._leaves, self._episode, value, mask)
        self.action = np.asarray(action)
        return self.action


def _among(tree: Any, kind: type) -> list[Any]:
    parts = jax.tree.leaves(tree, is_leaf=lambda part: isinstance(part, kind))
    return [part for part in parts if isinstance(part, kind)]


@functools.cache
def _decider(spec: Spec, structure: Any) -> Any:
    def decide(leaves: list[Any], episode: Any, value: Any, mask: Any) -> Any:
        policy, zero = structure.unflatten(leaves), jnp.zeros(1, jnp.int32)
        memory, time = episode or (policy.start(zero), zero)
        value, mask = jax.tree.map(lambda x: x[None], (value, mask))
        obs = Obs(value, mask, time).encoded(spec)
        memory, action, _ = policy(memory, obs, jnp.asarray(keys.from_seed(0)))
        # A policy without memory needs no second program for the steps after the first.
        return (memory, time + 1) if jax.tree.leaves(memory) else None, action[0]

    return compiled(decide)
