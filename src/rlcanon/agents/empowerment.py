"""Variational empowerment: its settings, presets and parts. The rule is in learners/."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from rlcanon.agents.recipe import PIXELS, Parts, Recipe
from rlcanon.agents.replaying import cadence, usual_capacity
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.settings import Settings, setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent

MOST_MOVES, USUAL_REPLAY = 1024, 20_000


@dataclass(frozen=True, kw_only=True)
class EmpowermentSettings(Settings):
    horizon: int = setting(3, "K, the steps of a plan", at_least=1, at_most=20)
    beta: float = setting(1.0, "The source's inverse temperature", above=0, at_most=100)
    uniform_source: bool = setting(False, "Try all plans alike, in place of learning a source")
    learning_rate: float = setting(3e-3, "The optimiser's step size", above=0)
    learning_rate_share: float = setting(
        0.03, "The share of the learning rate that is left after it falls", at_least=0, at_most=1
    )
    decay_steps: int = setting(100_000, "Steps over which the learning rate falls", at_least=0)
    batch_size: int = setting(64, "Plans in an update", at_least=1)
    replay_size: int | None = setting(
        None, f"Steps kept; by default {USUAL_REPLAY:,}, or fewer if they are large", at_least=1
    )
    warmup_steps: int = setting(1000, "Steps before learning begins", at_least=0)
    updates_per_step: float = setting(
        0.125, "Updates for each step, to the nearest simple fraction", at_least=1e-5, at_most=1000
    )
    round_steps: int = setting(
        1, "Fewest steps of each copy between bursts of updates", at_least=1, at_most=100_000
    )
    normalise_images: bool = setting(True, "Subtract the mean image, and scale what is left")


def assemble(settings: EmpowermentSettings, parts: Parts) -> "Agent":
    from rlcanon.core.features import Inputs
    from rlcanon.networks.empowerment import Empowerment
    from rlcanon.nn.network import Network
    from rlcanon.replay.plans import Plans
    from rlcanon.shapers.normalise import NormaliseImages, observation_shapers
    from rlcanon.training.agent import Agent

    spec, inputs = parts.spec, Inputs.of(parts.spec.observations)
    if (moves := math.prod(cast(Any, spec.actions).counts)) > MOST_MOVES:
        raise UsageError(
            f"empowerment can tell {MOST_MOVES:,} actions apart, and {spec.actions.space} has "
            f"{moves:,}."
        )
    if not issubclass(parts.network.network, Empowerment | Network):
        raise UsageError(
            f"empowerment cannot train the network {parts.network.name}. Choose empowerment, or "
            "any feed-forward policy network as its encoder."
        )
    limit = parts.time_limit(settings)
    if limit and limit < settings.horizon:
        raise UsageError(f"Episodes are cut at {limit} steps, so --horizon must be no more.")
    size = 12 * settings.batch_size * (10 * inputs.size + 4 * sum(settings.hidden))
    require_memory("An update", size, "Lower --batch-size or --hidden.")
    shapers = (
        *observation_shapers(settings, spec),
        *[NormaliseImages(inputs)] * (settings.normalise_images and bool(inputs.images)),
    )
    usual = min(USUAL_REPLAY, usual_capacity(spec.observations.parts, ()) or USUAL_REPLAY)
    capacity = max(settings.replay_size or usual, 2 * settings.horizon * parts.copies)
    source = Plans(capacity, settings.batch_size, parts.copies, 1, settings.horizon)
    learner = parts.new_learner(settings, actions=spec.actions)
    return Agent(
        spec,
        learner,
        source,
        shapers,
        cadence(cast(Any, settings), parts.copies),
        seeks_reward=False,
    )


_WORLDS = [f"rlcanon/{world}-v0" for world in ("Rooms", "Key", "Lava", "Predator")]
_SMALL_PICTURES = {
    "network": "mlp",
    "steps": 600_000,
    "decay_steps": 600_000,
    "num_envs": 32,
    "updates_per_step": 1 / 32,
}

EMPOWERMENT = Recipe(
    name="empowerment",
    summary="Seeks the states with most options, and reads no reward (Mohamed and Rezende, 2015)",
    home=_WORLDS[0],
    settings=EmpowermentSettings,
    learner="rlcanon.learners.empowerment:VariationalEmpowerment",
    assemble=assemble,
    actions=("discrete",),
    particular=True,
    architecture="rlcanon.nn.network:Architecture",
    network_settings=("horizon",),
    presets={
        "default": {"steps": 100_000, "hidden": (64,), "eval_every": 0},
        "paper": {
            "steps": 1_000_000,
            "hidden": (100,),
            "eval_every": 0,
            "horizon": 5,
            "learning_rate": 1e-3,
            "learning_rate_share": 1.0,
            "batch_size": 128,
            "updates_per_step": 0.025,
        },
    },
    tuned={
        **{("default", world): _SMALL_PICTURES for world in _WORLDS},
        ("default", _WORLDS[0]): _SMALL_PICTURES | {"steps": 800_000, "decay_steps": 800_000},
        ("default", "rlcanon/Key-v0"): _SMALL_PICTURES | {"horizon": 5},
        ("paper", PIXELS): {"network": "empowerment"},
    },
)
