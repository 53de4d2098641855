"""TD3: its settings, presets and parts. The update rule is in learners/td3.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rlcanon.agents.recipe import Parts, Recipe
from rlcanon.agents.replaying import ReplaySettings, cadence
from rlcanon.core.errors import require_memory
from rlcanon.core.settings import setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class TD3Settings(ReplaySettings):
    """Noise is measured in half-widths of the action's range."""

    tau: float = setting(0.005, "How far the targets move at each update", above=0, at_most=1)
    policy_noise: float = setting(0.2, "Deviation of the target action's noise", at_least=0)
    noise_clip: float = setting(0.5, "Largest size of the target action's noise", at_least=0)
    policy_freq: int = setting(2, "Critic updates for each of the actor", at_least=1, at_most=1000)
    exploration_noise: float = setting(0.1, "Deviation of the exploration noise", at_least=0)
    critics: int = setting(2, "Critics whose smallest value is the target", at_least=1, at_most=32)


def assemble(settings: TD3Settings, parts: Parts) -> "Agent":
    from rlcanon.core.features import Inputs
    from rlcanon.replay.uniform import Replay
    from rlcanon.shapers.normalise import ScaleRewards, observation_shapers
    from rlcanon.training.agent import Agent

    # Each hidden unit of each network is kept for the backward pass, beside its gradient.
    widths = 2 * Inputs.of(parts.spec.observations).size + 2 * sum(settings.hidden)
    size = 4 * settings.batch_size * widths * (settings.critics + settings.policy_freq)
    require_memory("An update", size, "Lower --batch-size or --hidden.")

    return Agent(
        parts.spec,
        parts.new_learner(settings),
        Replay(settings.replay_size, settings.policy_freq * settings.batch_size),
        observation_shapers(settings, parts.spec) + (ScaleRewards(),) * settings.scale_rewards,
        cadence(settings, parts.copies, settings.policy_freq),
    )


_PENDULUM: dict[str, Any] = {"max_episodes": 200}
_MUJOCO = {"hidden": (256, 256), "batch_size": 256, "warmup_steps": 10_000, "steps": 1_000_000}

TD3 = Recipe(
    name="td3",
    summary="Twin Delayed DDPG (Fujimoto, van Hoof and Meger, 2018)",
    home="Pendulum-v1",
    settings=TD3Settings,
    learner="rlcanon.learners.td3:TD3",
    assemble=assemble,
    actions=("continuous",),
    presets={
        "default": {"steps": 100_000, "hidden": (128, 128)},
        "paper": {
            "steps": 1_000_000,
            "network": "td3",
            "batch_size": 100,
            "normalise_observations": False,
            "scale_rewards": False,
        },
    },
    tuned={
        ("default", "Pendulum-v1"): _PENDULUM
        | {"hidden": (64, 64), "batch_size": 64, "learning_rate": 2e-3, "tau": 0.01},
        ("paper", "Pendulum-v1"): _PENDULUM,
        **{
            ("default", f"{body}-v5"): _MUJOCO
            for body in ("Ant", "HalfCheetah", "Hopper", "Humanoid", "Walker2d")
        },
        **{("paper", f"{body}-v5"): {"warmup_steps": 10_000} for body in ("Ant", "HalfCheetah")},
    },
)
