"""Model-free episodic control: its settings and presets. The rule is in learners/episodic."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from rlcanon.agents.recipe import ATARI, PIXELS, Parts, Recipe
from rlcanon.core.errors import require_memory
from rlcanon.core.settings import Settings, setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class MFECSettings(Settings):
    """`--network` is the embedding. The settings from `learning_rate` on are the VAE's."""

    normalise_observations: bool = setting(True, "Standardise observations as in the warm-up")
    neighbours: int = setting(11, "Entries averaged for a new state", at_least=1, at_most=1000)
    table_size: int = setting(100_000, "The most entries for each action", at_least=1)
    discount: float = setting(0.99, "The discount of each step", at_least=0, at_most=1)
    epsilon: float = setting(0.05, "The chance of a random action", at_least=0, at_most=1)
    round_steps: int = setting(
        50, "Steps of each copy between looks for ended episodes", at_least=1, at_most=100_000
    )
    warmup_steps: int = setting(
        1000, "Random steps that train the VAE or scale measurements, if there are any", at_least=0
    )
    learning_rate: float = setting(1e-3, "The VAE's step size", above=0)
    optimiser: Literal["adam", "rmsprop"] = setting("adam", "The VAE's rule for descending")
    batch_size: int = setting(16, "Frames in an update of the VAE", at_least=1)
    replay_size: int = setting(10_000, "The latest frames that it draws from", at_least=1)
    updates_per_step: float = setting(
        0.4, "Its updates for each step of the warm-up", above=0, at_most=1000
    )

    def remarks(self, copies: int) -> list[str]:
        if (self.steps or math.inf) > self.warmup_steps:
            return []
        return ["If the embedding needs its warm-up, this budget ends before any table is written."]


def assemble(settings: MFECSettings, parts: Parts) -> "Agent":
    from rlcanon.core.contracts import Source
    from rlcanon.core.features import Inputs
    from rlcanon.learners.episodic.embedding import Autoencoding, Standardising
    from rlcanon.networks.mfec import MfecVae
    from rlcanon.shapers.normalise import NormaliseObservations, observation_shapers
    from rlcanon.training.agent import Agent, Cadence

    spec, cadence = parts.spec, Cadence(copies=parts.copies, steps=settings.round_steps)
    observations, inputs = spec.observations, Inputs.of(spec.observations)
    require_memory("A round", 24 * inputs.size * cadence.size, "Lower --num-envs or --round-steps.")
    rounds = math.ceil(settings.warmup_steps / cadence.size)
    fitter: Autoencoding | Standardising
    if issubclass(parts.network.network, MfecVae):
        kept = min(settings.replay_size, rounds * cadence.size)
        size = kept * sum(part.bytes for part in observations.parts)
        size += 200 * inputs.size * settings.batch_size
        require_memory("Training the VAE", size, "Lower --replay-size or --batch-size.")
        descent = settings.optimiser, settings.learning_rate, settings.updates_per_step
        fitter = Autoencoding(observations, kept, settings.batch_size, *descent)
    else:
        fitter = Standardising(NormaliseObservations(observations))
        rounds *= bool(observation_shapers(settings, spec))
    given = {"inputs": inputs, "actions": spec.actions, "copies": parts.copies}
    learner = parts.new_learner(settings, fitter=fitter, fitting_rounds=rounds, **given)
    return Agent(spec, learner, Source(), (), cadence)


_MAZES = ("rlcanon/Maze-v0", "rlcanon/GambleMaze-v0")
# An evaluation's steps cost as much as those of training, and these have long episodes.
_CLASSIC = ("CartPole-v1", "MountainCar-v0", "Acrobot-v1")
_GAMES: dict[str, Any] = {"epsilon": 0.005, "table_size": 1_000_000}
_PAPERS_VAE = {
    "network": "mfec-vae",
    "warmup_steps": 1_000_000,
    "optimiser": "rmsprop",
    "learning_rate": 1e-5,
    "batch_size": 100,
}

MFEC = Recipe(
    name="mfec",
    summary="Model-free episodic control: tables of the best returns (Blundell and others, 2016)",
    home=_MAZES[0],
    settings=MFECSettings,
    learner="rlcanon.learners.episodic.mfec:MFEC",
    assemble=assemble,
    actions=("discrete",),
    networks=("mfec-projection",) * 3,
    architecture="rlcanon.networks.mfec:Embedding",
    presets={
        "default": {"steps": 50_000},
        "paper": {"steps": 10_000_000, "neighbours": 50, "epsilon": 0.005},
    },
    tuned={
        ("default", ATARI): _GAMES | {"steps": 100_000, "num_envs": 4},
        **{("default", maze): {"steps": 15_000} for maze in _MAZES},
        **{("default", env): {"eval_episodes": 20, "eval_every": 5000} for env in _CLASSIC},
        ("paper", PIXELS): _PAPERS_VAE,
        ("paper", ATARI): _GAMES | {"neighbours": 11, "discount": 1.0},
    },
)
