"""A3C and A2C: their settings and presets. They share the loss in learners/policy/a3c.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rlcanon.agents import on_policy
from rlcanon.agents.on_policy import (
    CATCHES,
    COPIES,
    PERSISTENT,
    UNSCALED,
    WALKERS,
    ActorCriticSettings,
    ActorsSettings,
    OnPolicySettings,
    falling,
)
from rlcanon.agents.recipe import ATARI, PIXELS, Parts, Recipe
from rlcanon.core.settings import setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class A2CSettings(ActorCriticSettings):
    normalise_advantages: bool = setting(False, "Standardise the advantages of each update")


@dataclass(frozen=True, kw_only=True)
class A3CSettings(A2CSettings, ActorsSettings):
    """Each actor has an equal share of the copies, and a batch is one actor's."""


def assemble(settings: OnPolicySettings, parts: Parts) -> "Agent":
    rounds = on_policy.cadence(settings, parts.copies, settings.batch_size)
    return on_policy.assemble(settings, parts, rounds)


DEFAULT: dict[str, Any] = falling(1_000_000, share=0.1) | {
    "steps": 300_000,
    "optimiser": "rmsprop",
    "batch_size": 32,
    "round_steps": 5,
}
PICTURES: dict[str, Any] = {
    "hidden": (256,),
    "activation": "relu",
    "learning_rate": 7e-4,
    "optimiser_epsilon": 1e-6,
}
GAMES: dict[str, Any] = falling(10_000_000) | {
    "num_envs": 16,
    "learning_rate": 7e-4,
    "clip_rewards": True,
    "scale_rewards": False,
}


def _summed(steps: int) -> dict[str, Any]:
    """The paper sums the losses of these steps, with an epsilon of 0.1 and a largest norm of 40."""
    return {"round_steps": steps, "optimiser_epsilon": 0.1 / steps**2, "gradient_clip": 40 / steps}


PAPER: dict[str, Any] = (UNSCALED | falling(80_000_000, share=0) | _summed(5)) | {
    "optimiser": "rmsprop",
    "learning_rate": 7e-4,
    "batch_size": 5,
}
PAPERS_ACTOR_CRITIC: dict[str, Any] = PAPER | {"gae_lambda": 1, "saturation_penalty": 0}
PAPERS_GAMES: dict[str, Any] = {"num_envs": 16, "frames": 4, "clip_rewards": True}

_DEFAULT = DEFAULT | {"activation": "tanh", "entropy_weight": 3e-4}
_MUJOCO = PAPERS_ACTOR_CRITIC | _summed(100) | {"network": "a3c-mujoco", "entropy_weight": 1e-4}
_PAPERS = ("paper", "paper-lstm", "paper-mujoco")
_SCREEN = _summed(5) | {"entropy_weight": 0.01}
_MAZE = {"network": "cnn-lstm", "hidden": (128, 64), "round_steps": 10}
_TUNED = {
    ("default", PIXELS): PICTURES | {"entropy_weight": 0.01},
    ("default", ATARI): GAMES | {"network": "a3c"},
    **{("default", game): {"network": "a3c", "steps": 100_000} for game in CATCHES},
    ("default", "rlcanon/SmallLabyrinth-v0"): _MAZE,
    ("default", "rlcanon/Labyrinth-v0"): {"network": "a3c-labyrinth", "steps": 10_000_000},
    ("default", "Pendulum-v1"): falling(300_000) | {"discount": 0.97},
    ("default", "Acrobot-v1"): falling(250_000),
    ("default", "MountainCar-v0"): falling(500_000)
    | {"noise_correlation": 0.9, "learning_rate": 2e-3},
    ("default", "MountainCarContinuous-v0"): PERSISTENT | falling(50_000),
    **{("default", body): falling(1_000_000) | {"learning_rate": 5e-4} for body in WALKERS},
    ("paper", PIXELS): _SCREEN | {"network": "a3c"},
    ("paper", "rlcanon/Labyrinth-v0"): {"network": "a3c-labyrinth"},
    ("paper", ATARI): PAPERS_GAMES,
    ("paper-lstm", PIXELS): _SCREEN | {"network": "a3c-lstm"},
    ("paper-mujoco", PIXELS): {"network": "a3c-mujoco-pixels"},
    ("paper-lstm", ATARI): PAPERS_GAMES,
}
_SHARED: dict[str, Any] = {
    "learner": "rlcanon.learners.policy.a3c:AdvantageActorCritic",
    "assemble": assemble,
    "tuned": _TUNED,
    "recurrent": True,
}

A2C = Recipe(
    name="a2c",
    summary="The advantage actor-critic, with all its copies in step",
    home="CartPole-v1",
    settings=A2CSettings,
    presets={"default": _DEFAULT} | dict.fromkeys(_PAPERS, _MUJOCO),
    copies=8,
    **_SHARED,
)
A3C = Recipe(
    name="a3c",
    summary="The asynchronous advantage actor-critic (Mnih and others, 2016)",
    home="rlcanon/Catch-v0",
    settings=A3CSettings,
    presets={"default": _DEFAULT} | dict.fromkeys(_PAPERS, _MUJOCO | {"actors": 16}),
    copies=COPIES,
    **_SHARED,
)
