"""Interactive control: its settings, presets and parts. The rule is in learners/interactive.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rlcanon.agents.recipe import Parts, Recipe
from rlcanon.core.errors import require_memory
from rlcanon.core.settings import Settings, setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class InteractiveSettings(Settings):
    round_steps: int = setting(25, "Steps of each copy, among which trials begin", at_least=1)
    trajectories: int = setting(96, "Trajectories that a round optimises", at_least=1)
    horizon: int = setting(24, "Steps in a trial", at_least=2, at_most=10_000)
    iterations: int = setting(5, "Of iLQR, in a round", at_least=1)
    updates: int = setting(300, "Of the network, in a round", at_least=1)
    kept_rounds: int | None = setting(
        None, "Rounds whose trials the network learns from; if unset, the last", at_least=1
    )
    outlier_error: float | None = setting(
        None, "A larger error counts by its length, and not its square", above=0
    )
    coupling: float = setting(0.1, "alpha: how much trajectories heed the network", at_least=0)
    start_noise: float = setting(1.0, "In a trial's start, as a share of its spread", at_least=0)
    sensor_noise: float = setting(0.1, "In the state, as a share of its spread", at_least=0)
    hidden_noise: float = setting(0.01, "In each hidden layer", at_least=0)
    correct_noise: bool = setting(True, "Move a noisy input's target by the optimiser's gains")
    memory_units: int = setting(4, "Outputs that return as inputs", at_least=0, at_most=1000)
    batch_size: int = setting(128, "Points of trials in an update", at_least=1)
    learning_rate: float = setting(2e-3, "The optimiser's step size", above=0)
    learning_rate_share: float = setting(
        0.1, "The share of the learning rate that is left after it falls", at_least=0, at_most=1
    )
    decay_steps: int = setting(12_000, "Steps over which the learning rate falls", at_least=0)


def assemble(settings: InteractiveSettings, parts: Parts) -> "Agent":
    from rlcanon.core.contracts import Source
    from rlcanon.envs.unwrapping import compiled_in
    from rlcanon.training.agent import Agent, Cadence

    point = parts.spec.observations.parts[0].width + 2 * settings.memory_units
    size = (
        16
        * settings.trajectories
        * settings.horizon
        * point
        * (point * (settings.kept_rounds or 1) + max(settings.hidden, default=0))
    )
    require_memory(
        "Optimising the trials", size, "Lower --trajectories, --horizon or --kept-rounds."
    )
    learner = parts.new_learner(settings, character=compiled_in(parts.env))
    cadence = Cadence(copies=parts.copies, steps=settings.round_steps)
    return Agent(parts.spec, learner, Source(), (), cadence)


INTERACTIVE_CONTROL = Recipe(
    name="interactive-control",
    summary="A network trained with a trajectory optimiser (Mordatch and others, 2015)",
    home="rlcanon/Flyer-v0",
    settings=InteractiveSettings,
    learner="rlcanon.learners.interactive:InteractiveControl",
    assemble=assemble,
    actions=("continuous",),
    particular=True,
    recurrent=True,
    networks=("memory-mlp",) * 3,
    architecture="rlcanon.networks.interactive_control:InteractiveControl",
    network_settings=("memory_units",),
    copies=16,
    presets={
        "default": {
            "steps": 12_000,
            "hidden": (96, 96, 96),
            "eval_every": 2000,
            "kept_rounds": 6,
            "outlier_error": 0.1,
            "updates": 1000,
            "coupling": 0.05,
        },
        "paper": {
            "steps": 100_000,
            "decay_steps": 100_000,
            "network": "interactive-control",
            "learning_rate": 1e-3,
            "eval_every": 5000,
        },
    },
    tuned={
        ("default", "rlcanon/Swimmer-v0"): {
            "iterations": 3,
            "trajectories": 48,
            "start_noise": 0.3,
            "steps": 20_000,
            "decay_steps": 20_000,
        }
    },
)
