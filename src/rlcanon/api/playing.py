"""`rlcanon.load` and `rlcanon.evaluate`."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from rlcanon.agents.config import choose_env, require_named
from rlcanon.core import runs
from rlcanon.core.errors import BadValue, UsageError
from rlcanon.core.settings import LARGEST_INT32, number
from rlcanon.envs.simulator import LONGEST_EPISODE, Seen, Simulator
from rlcanon.envs.wrappers import Wrapper
from rlcanon.nn.network import Network
from rlcanon.policies import file as policy_file
from rlcanon.policies.trained import TrainedPolicy

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")


@dataclass(frozen=True)
class Evaluation:
    """Each episode's sum of the environment's own rewards, and its steps."""

    returns: list[float]
    lengths: list[int]

    @property
    def mean(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std(self) -> float:
        return float(np.std(self.returns))


def load(
    model: runs.Model | None = None,
    *,
    last: bool = False,
    network: str | type[Network] | None = None,
) -> TrainedPolicy:
    """The policy of a name, a run folder or a file. A network of your own is named again."""
    return policy_file.load(runs.find_policy(model, last), network)


def evaluate(
    policy: TrainedPolicy | runs.Model,
    env: Any = None,
    *,
    episodes: int = 10,
    seed: int = 0,
    max_steps: int | None = None,
    env_args: Mapping[str, Any] | Sequence[str] | None = None,
    wrappers: Sequence[Wrapper] | None = None,
    render: bool = False,
    on_episode: Callable[[float, int], object] | None = None,
) -> Evaluation:
    """Plays the Gymnasium environment itself, by default the one that the policy was trained on.

    Episode `i` is reset with `seed + i`. `on_episode` is given each return and length.
    """
    episodes = number("episodes", int, episodes, 1, 10**7)
    policy = policy if isinstance(policy, TrainedPolicy) else load(policy)
    if render and not _has_display():
        render = False
        print("There is no display, so the episodes are played without a window.", file=sys.stderr)
    evaluation, total = Evaluation([], []), 0.0
    with stage(
        policy, env, env_args, wrappers, max_steps, "human" if render else None
    ) as simulator:
        if render and getattr(simulator.env, "render_mode", None) is None:
            print("This environment draws nothing, so there is no window.", file=sys.stderr)
        for seen in perform(policy, simulator, seed):
            total += seen.reward
            if not seen.done:
                continue
            if simulator.horizon is None and seen.time == LONGEST_EPISODE:
                print(
                    f"An episode was cut at {seen.time:,} steps; see --max-steps.", file=sys.stderr
                )
            evaluation.returns.append(total)
            evaluation.lengths.append(seen.time)
            if on_episode:
                on_episode(total, seen.time)
            if len(evaluation.returns) == episodes:
                break
            total = 0.0
    return evaluation


@contextlib.contextmanager
def stage(
    policy: TrainedPolicy,
    env: Any,
    env_args: Any,
    wrappers: Any,
    max_steps: int | None,
    render_mode: str | None,
) -> Iterator[Simulator]:
    """The environment that the policy was trained on, but for what the caller changes."""
    origin = policy.origin
    saved = {"env": origin.env, "env_args": origin.env_args, "wrappers": origin.wrappers}
    given = {"env": env, "env_args": env_args, "wrappers": wrappers}
    given = {key: value for key, value in given.items() if value is not None}
    require_named("This model", saved, given)
    choice = choose_env(given, saved)
    limit = origin.max_steps if max_steps is None else max_steps
    limit = None if limit is None else number("max_steps", int, limit, 1, LARGEST_INT32)

    made = choice.dress(choice.create(render_mode=render_mode), render_mode)
    if render_mode == "human" and getattr(made, "render_mode", None) == "rgb_array":
        made.metadata = {"render_fps": 30} | made.metadata
        made = gymnasium.wrappers.HumanRendering(made)
    simulator = Simulator(made, limit, origin.image_layout, choice.is_made_here)
    with contextlib.closing(simulator):
        spec = simulator.spec
        if (spec.observations, spec.actions) != (policy.spec.observations, policy.spec.actions):
            raise UsageError(f"The policy has {policy.spec}, and {choice.name} has {spec}.")
        yield simulator


def perform(policy: TrainedPolicy, simulator: Simulator, seed: int) -> Iterator[Seen]:
    """Every moment of one episode after another, resets included."""
    seed = number("seed", int, seed, 0, 2**32 - 1)
    for episode in range(sys.maxsize):
        policy.reset()
        step = 0
        try:
            yield (seen := simulator.reset(seed + episode))
            while not seen.done:
                step += 1
                yield (seen := simulator.step(policy.decide(seen.value, seen.mask)))
        except BadValue as error:
            raise error.at(f"at step {step:,} of episode {episode + 1:,}") from None


def is_headless() -> bool:
    return sys.platform == "linux" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}


def _has_display() -> bool:
    if is_headless():
        return False
    import pygame

    try:
        pygame.display.init()
    except pygame.error:
        return False
    driver = pygame.display.get_driver()
    pygame.display.quit()
    return driver not in ("offscreen", "dummy")
