"""MACE: its settings, presets and parts. The update rule is in learners/mace.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from rlcanon.agents.initial_actions import initial_actions, spelled
from rlcanon.agents.recipe import Parts, Recipe
from rlcanon.agents.replaying import ReplaySettings, cadence
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.settings import setting
from rlcanon.envs import LEAPER

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent

_CHANCES = "first_epsilon", "final_epsilon", "first_initial_chance", "final_initial_chance"


def _chance(default: float, meaning: str) -> float:
    return setting(default, meaning, at_least=0, at_most=1)


@dataclass(frozen=True, kw_only=True)
class MaceSettings(ReplaySettings):
    """Schedules count steps from the end of the warm-up. Noise is in half-widths of an action."""

    actors: int = setting(3, "Pairs of an actor and a critic", at_least=1, at_most=64)
    initial_actions: str | None = setting(
        None, "Actions to start from, as A,B;C,D; else the environment's, or a spread"
    )
    actor_bias: bool = setting(
        True, "Start each actor at its own initial action, or else all at the first"
    )
    fixed_actions: bool = setting(False, "Only learn to choose among the initial actions")
    terrain: int | None = setting(
        None, "How many of the observation's first numbers are heights of terrain", at_least=0
    )
    optimiser: Literal["adam", "momentum"] = setting("adam", "The rule for descending the gradient")
    weight_decay: float = setting(0.05, "The pull of each weight toward zero", at_least=0)
    learning_rate_share: float = _chance(
        0.1, "The share of the learning rate that is left after it falls"
    )
    decay_steps: int = setting(100_000, "Steps over which the learning rate falls", at_least=0)
    target_period: int = setting(25, "Updates between copies to the target network", at_least=1)
    exploration_noise: float = setting(0.35, "Deviation of the noise on an action", at_least=0)
    exploration_steps: int = setting(
        20_000, "Steps from each first value to its final one", at_least=0
    )
    first_epsilon: float = _chance(0.6, "The chance of noise, at first")
    final_epsilon: float = _chance(0.5, "The chance of noise, in the end")
    first_temperature: float = setting(0.2, "The Boltzmann choice's temperature, at first", above=0)
    final_temperature: float = setting(0.01, "That temperature, in the end", above=0)
    first_initial_chance: float = _chance(0.2, "The chance of an initial action, at first")
    final_initial_chance: float = _chance(0.002, "The chance of an initial action, in the end")

    def __post_init__(self) -> None:
        if self.initial_actions is not None:
            object.__setattr__(self, "initial_actions", spelled(self.initial_actions))
        super().__post_init__()
        if self.discount == 1:
            raise UsageError("mace weighs a reward by 1 - discount. Give a --discount under 1.")


def assemble(settings: MaceSettings, parts: Parts) -> "Agent":
    from rlcanon.core.actions import Continuous
    from rlcanon.core.features import Inputs
    from rlcanon.replay.divided import Divided
    from rlcanon.shapers.normalise import ScaleRewards, observation_shapers
    from rlcanon.training.agent import Agent

    spec, actors = parts.spec, settings.actors
    assert isinstance(spec.actions, Continuous)
    widths = 2 * Inputs.of(spec.observations).size + (1 + actors) * sum(settings.hidden)
    require_memory(
        "An update", 16 * settings.batch_size * widths, "Lower --batch-size or --hidden."
    )
    initial = initial_actions(settings.initial_actions, parts.env, spec.actions, actors)
    if settings.actor_bias and len(initial) < actors:
        raise UsageError(
            f"{actors} actors need as many initial actions, and there are {len(initial)}. Give "
            f"more in --initial-actions, or --actors {len(initial)}."
        )
    biases = initial[:actors] if settings.actor_bias else initial[[0] * actors]
    quiet = dict.fromkeys(_CHANCES, 0.0) if settings.fixed_actions else {}
    learner = parts.new_learner(settings, initial_actions=initial, biases=biases, **quiet)
    shapers = (*observation_shapers(settings, spec), *[ScaleRewards()] * settings.scale_rewards)
    source = Divided(settings.replay_size, settings.batch_size)
    return Agent(spec, learner, source, shapers, cadence(settings, parts.copies))


_LEAPING: dict[str, Any] = {"terrain": 200, "num_envs": 16}

MACE = Recipe(
    name="mace",
    summary="A mixture of actor-critic experts, for leaping over terrain (Peng and others, 2016)",
    home=LEAPER,
    settings=MaceSettings,
    learner="rlcanon.learners.mace:Mace",
    assemble=assemble,
    actions=("continuous",),
    networks=("mixture",) * 3,
    architecture="rlcanon.networks.mace:Mixture",
    network_settings=("actors", "terrain"),
    homes={"paper": LEAPER},
    presets={
        "default": {"steps": 100_000, "batch_size": 64, "discount": 0.97, "learning_rate": 2e-3},
        "paper": {
            "steps": 10_000_000,
            "network": "mace",
            "optimiser": "momentum",
            "weight_decay": 5e-4,
            "learning_rate_share": 1.0,
            "discount": 0.9,
            "scale_rewards": False,
            "batch_size": 32,
            "replay_size": 500_000,
            "warmup_steps": 50_000,
            "updates_per_step": 1 / 32,
            "target_period": 500,
            "exploration_noise": 0.2,
            "exploration_steps": 50_000 * 32,
            "first_epsilon": 0.9,
            "final_epsilon": 0.2,
            "first_temperature": 20.0,
            "final_temperature": 0.025,
            "first_initial_chance": 0.9,
        },
    },
    tuned={
        ("default", LEAPER): _LEAPING
        | {"steps": 60_000, "decay_steps": 60_000, "replay_size": 60_000, "discount": 0.9}
        | {"hidden": (128, 64), "updates_per_step": 0.25, "scale_rewards": False}
        # A few episodes vary too much to choose a better policy than the last.
        | {"eval_every": 0},
        ("default", "Pendulum-v1"): {"steps": 30_000, "decay_steps": 30_000},
        ("paper", LEAPER): _LEAPING,
    },
)
