"""NAF: its settings, presets and parts. The update rule and imagination are in learners/naf."""

import dataclasses
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rlcanon.agents import off_policy
from rlcanon.agents.off_policy import LOCOMOTION, PICTURES, SMALL, UNSCALED, GreedySettings
from rlcanon.agents.recipe import PIXELS, Parts, Recipe
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.settings import setting

if TYPE_CHECKING:
    from rlcanon.core.contracts import Imagination
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class NAFSettings(GreedySettings):
    shaped_noise: bool = setting(False, "Explore most where the advantage is flattest")
    rollout_length: int = setting(
        0,
        "Imagined steps for each real one, and updates on them for each real update",
        at_least=0,
        at_most=1000,
    )
    refit_episodes: int = setting(5, "Episodes in each fit of the model", at_least=1, at_most=1000)
    imagination_steps: int | None = setting(
        None, "Steps after the warm-up at which imagination stops; by default never", at_least=0
    )
    imagined_size: int = setting(10_000, "Imagined steps kept", at_least=1)
    known_reward: bool = setting(True, "Imagine with the task's reward function, if it offers one")


def assemble(settings: NAFSettings, parts: Parts) -> "Agent":
    agent = off_policy.assemble_greedy(settings, parts)
    if not settings.rollout_length:
        return agent
    return dataclasses.replace(agent, imagination=_rollouts(settings, parts, agent.cadence.updates))


def _rollouts(settings: NAFSettings, parts: Parts, updates: int) -> "Imagination":
    from rlcanon.envs.known_reward import KnownRewardEnv
    from rlcanon.envs.unwrapping import compiled_in
    from rlcanon.learners.naf.imagination import Rollouts
    from rlcanon.replay.uniform import Replay

    spec, cure = parts.spec, "or give --rollout-length 0."
    numbers = all(p.kind == "numbers" and p.dtype == "float32" for p in spec.observations.parts)
    if not numbers or (settings.frames or 1) > 1:
        raise UsageError(
            f"Imagination fits a linear model to one observation of real numbers, and this has "
            f"{spec.observations.space} with --frames {settings.frames or 1}. Change that, {cure}"
        )
    horizon = parts.time_limit(settings)
    if horizon is None:
        raise UsageError(f"Imagination fits a model to each step in time. Set --max-steps, {cure}")
    terms = 2 * (sum(part.width for part in spec.observations.parts) + spec.actions.size) + 1
    size = 4 * horizon * (horizon + 6 * terms**2) + 4 * settings.imagined_size * terms
    require_memory("Imagination", size, f"Lower --max-steps or --imagined-size, {cure}")

    env = compiled_in(parts.env)
    known = env.reward if settings.known_reward and isinstance(env, KnownRewardEnv) else None
    last = settings.imagination_steps
    return Rollouts(
        spec,
        Replay(settings.imagined_size, settings.batch_size),
        horizon,
        settings.rollout_length,
        settings.refit_episodes,
        known,
        updates=updates * settings.rollout_length,
        last_step=math.inf if last is None else float(last),
    )


FIXED_REACHER = "rlcanon/FixedReacher-v0"
_DEFAULT: dict[str, Any] = {
    "steps": 100_000,
    "hidden": (128, 128),
    "exploration_noise": 0.1,
    "noise_reversion": 0.15,
}
# With no warm-up, the first episodes stay near each other, as a linear model needs.
_IMAGINING: dict[str, Any] = SMALL | {
    "steps": 10_000,
    "warmup_steps": 0,
    "updates_per_step": 5,
    "tau": 0.002,
    "exploration_noise": 0.3,
    "rollout_length": 10,
    "imagination_steps": 5000,
}
_FIXED = {"steps": 2500, "discount": 0.97, "eval_every": 100, "eval_episodes": 1}

NAF = Recipe(
    name="naf",
    summary="Normalised advantage functions, with imagination rollouts (Gu and others, 2016)",
    home="rlcanon/Reacher-v0",
    settings=NAFSettings,
    learner="rlcanon.learners.naf.naf:NAF",
    assemble=assemble,
    actions=("continuous",),
    homes={"imagination": FIXED_REACHER},
    presets={
        "default": _DEFAULT,
        "imagination": _DEFAULT | _IMAGINING,
        "paper": UNSCALED
        | {"steps": 500_000, "network": "naf", "batch_size": 64, "warmup_steps": 64}
        | {"updates_per_step": 5, "tau": 0.001, "saturation_penalty": 0}
        | {"exploration_noise": 0.3, "noise_reversion": 0.15},
    },
    tuned={
        ("default", PIXELS): PICTURES,
        ("default", "rlcanon/Reacher-v0"): SMALL | {"steps": 30_000, "discount": 0.97},
        ("default", "Pendulum-v1"): SMALL | {"steps": 20_000, "discount": 0.97},
        ("default", FIXED_REACHER): _IMAGINING | _FIXED,
        ("imagination", FIXED_REACHER): _FIXED,
        ("default", "Reacher-v5"): off_policy.MUJOCO_REACHER,
        **LOCOMOTION,
        ("paper", FIXED_REACHER): {"rollout_length": 10, "imagination_steps": 20_000},
    },
)
