"""MazeBase's agent: its settings, presets and parts. The rule is in learners/policy/mazebase.py."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from rlcanon.agents.on_policy import falling
from rlcanon.agents.recipe import Parts, Recipe
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.settings import Settings, setting
from rlcanon.envs import MAZEBASE_GAMES

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent, Cadence

HOME = "rlcanon/SmallMultigoals-v0"
_LONGEST_ROUND = 1000


@dataclass(frozen=True, kw_only=True)
class MazebaseSettings(Settings):
    hops: int = setting(3, "Readings of the memory, in a memory network", at_least=1, at_most=32)
    discount: float = setting(1.0, "The discount of each step", at_least=0, at_most=1)
    batch_size: int = setting(640, "Fewest steps in an update, over all copies", at_least=1)
    round_steps: int | None = setting(
        None,
        "Fewest steps of each copy in an update; by default the time limit, up to 1,000",
        at_least=1,
        at_most=100_000,
    )
    optimiser: Literal["adam", "rmsprop"] = setting("adam", "The rule for descending the gradient")
    optimiser_epsilon: float = setting(1e-8, "Steadies its divisor, outside the root", above=0)
    learning_rate: float = setting(5e-3, "The optimiser's step size", above=0)
    learning_rate_share: float = setting(
        1.0, "The share of the learning rate that is left after it falls", above=0, at_most=1
    )
    decay_steps: int = setting(1_000_000, "Steps over which the learning rate falls", at_least=0)
    gradient_clip: float = setting(0.15, "The largest norm of a gradient; 0 for any", at_least=0)
    value_weight: float = setting(0.3, "The weight of the baseline's squared error", at_least=0)
    entropy_weight: float = setting(0.03, "The weight of the policy's entropy", at_least=0)
    scale_rewards: bool = setting(True, "Divide rewards by the running size of their returns")
    curriculum_steps: int = setting(
        0, "Steps after which all games have their full difficulty; 0 for no curriculum", at_least=0
    )
    curriculum_games: int = setting(1000, "Games between two changes of difficulty", at_least=1)
    curriculum_stride: float = setting(
        0.02, "One change, on a scale of difficulty from 0 to 1", above=0, at_most=1
    )
    harder_above: float = setting(0.8, "The share of wins that raises it", at_least=0, at_most=1)
    easier_below: float = setting(0.2, "The share of wins that lowers it", at_least=0, at_most=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.easier_below > self.harder_above:
            raise UsageError("--easier-below must be at most --harder-above.")

    def remarks(self, copies: int) -> list[str]:
        lost = bool(self.curriculum_steps) and not self.compile_env
        return ["The curriculum needs a compiled environment, so this run has none."] * lost


def assemble(settings: MazebaseSettings, parts: Parts) -> "Agent":
    from rlcanon.core.features import Inputs
    from rlcanon.envs.graded import GradedEnv
    from rlcanon.learners.curriculum import Curriculum
    from rlcanon.replay.rounds import TwoRounds
    from rlcanon.shapers.normalise import ScaleReturns, observation_shapers
    from rlcanon.training.agent import Agent

    spec, inputs = parts.spec, Inputs.of(parts.spec.observations)
    if inputs.items is None:
        raise UsageError(
            f"mazebase reads a list of items, and these observations are {spec.observations.space}."
            " Declare an rlcanon.Items space, alone or in a Dict, or use reinforce or ppo."
        )
    rounds = _cadence(settings, parts)
    widths = 8 * inputs.size + 4 * settings.hops * inputs.items[1].vocabulary
    require_memory("A round", 4 * rounds.size * widths, "Lower --batch-size or --round-steps.")
    curriculum = None
    if settings.curriculum_steps and isinstance(parts.env, GradedEnv):
        bars = settings.harder_above, settings.easier_below
        pace = settings.curriculum_games, settings.curriculum_stride
        curriculum = Curriculum(*bars, *pace, float(settings.curriculum_steps))
    more = {"curriculum": curriculum, "gradient_clip": settings.gradient_clip or None}
    learner = parts.new_learner(settings, inputs=inputs, actions=spec.actions, **more)
    scaling = [ScaleReturns(settings.discount)] * settings.scale_rewards
    return Agent(
        spec, learner, TwoRounds(), (*observation_shapers(settings, spec), *scaling), rounds
    )


def _cadence(settings: MazebaseSettings, parts: Parts) -> "Cadence":
    """A round is as long as an episode can be, so the next one finishes all that it began."""
    from rlcanon.training.agent import Cadence

    limit = parts.time_limit(settings)
    steps = settings.round_steps or min(limit or _LONGEST_ROUND, _LONGEST_ROUND)
    copies = parts.copies
    if not (parts.simulated or settings.num_envs):
        copies = math.ceil(settings.batch_size / steps)
    return Cadence(copies, max(steps, math.ceil(settings.batch_size / copies)), warmup_rounds=1)


def budget(steps: int) -> dict[str, Any]:
    """The learning rate falls over all of it, and the curriculum ends halfway."""
    return falling(steps, 0.1) | {"curriculum_steps": steps // 2, "eval_every": steps // 10}


MAZEBASE = Recipe(
    name="mazebase",
    summary="REINFORCE with a memory network over a list of items (Sukhbaatar and others, 2015)",
    home=HOME,
    settings=MazebaseSettings,
    learner="rlcanon.learners.policy.mazebase:BaselineReinforce",
    assemble=assemble,
    actions=("discrete",),
    particular=True,
    networks=("memnn", "memnn", "memnn"),
    network_settings=("hops",),
    presets={
        "default": budget(1_000_000) | {"hidden": (20, 20)},
        # The authors' code makes 10,000 updates of 512 games, each of up to 20 steps.
        "paper": {
            "steps": 10_000 * 512 * 20,
            "curriculum_steps": 5_000 * 512 * 20,
            "eval_every": 100 * 512 * 20,
            "batch_size": 512 * 20,
            "network": "mazebase-memnn",
            "optimiser": "rmsprop",
            "optimiser_epsilon": 1e-6,
            "learning_rate": 1e-3,
            "entropy_weight": 0.0,
            "value_weight": 0.03,
            "gradient_clip": 0.0,
            "scale_rewards": False,
            "normalise_observations": False,
        },
    },
    tuned={
        ("default", game): budget(10_000_000)
        for game, place in MAZEBASE_GAMES.items()
        if game != HOME and "puzzles" in place
    },
)
