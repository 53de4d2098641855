"""SAC: its settings, presets and parts. The update rule is in learners/sac.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rlcanon.agents import off_policy
from rlcanon.agents.off_policy import LOCOMOTION, PICTURES, SMALL, UNSCALED, OffPolicySettings
from rlcanon.agents.recipe import PIXELS, Parts, Recipe
from rlcanon.core.settings import setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class SACSettings(OffPolicySettings):
    policy_freq: int = setting(1, "Critic updates for each of the actor", at_least=1, at_most=1000)
    temperature: float = setting(1.0, "The first weight of entropy, which is then learned", above=0)
    target_entropy: float = setting(-1.0, "The entropy sought, for each dimension of an action")
    noise_correlation: float = setting(
        0.0, "Of the luck behind one action with that behind the next", at_least=0, at_most=1
    )


def assemble(settings: SACSettings, parts: Parts) -> "Agent":
    correlation = settings.noise_correlation or None
    passes, group = 4 + settings.policy_freq, settings.policy_freq
    return off_policy.assemble(settings, parts, passes, group, noise_correlation=correlation)


_WALKER: dict[str, Any] = {"policy_freq": 2, "batch_size": 128, "warmup_steps": 5000}

SAC = Recipe(
    name="sac",
    summary="Soft actor-critic (Haarnoja and others, 2018)",
    home="Pendulum-v1",
    settings=SACSettings,
    learner="rlcanon.learners.sac:SAC",
    assemble=assemble,
    actions=("continuous",),
    presets={
        "default": {"steps": 100_000, "hidden": (128, 128), "temperature": 0.2},
        "paper": UNSCALED
        | {"steps": 1_000_000, "hidden": (256, 256), "batch_size": 256, "learning_rate": 3e-4},
    },
    tuned={
        ("default", PIXELS): PICTURES,
        ("default", "Pendulum-v1"): SMALL | {"steps": 20_000, "learning_rate": 2e-3},
        ("default", "MountainCarContinuous-v0"): SMALL
        | {"steps": 50_000, "temperature": 0.1, "warmup_steps": 3000, "noise_correlation": 0.97},
        **{task: tuning | _WALKER for task, tuning in LOCOMOTION.items()},
    },
)
