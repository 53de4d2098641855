"""Afterstate TD: its settings, presets and parts. The rule is in learners/afterstate_td.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rlcanon.agents.recipe import Parts, Recipe
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.settings import Settings, setting

if TYPE_CHECKING:
    from rlcanon.training.agent import Agent


@dataclass(frozen=True, kw_only=True)
class AfterstateTDSettings(Settings):
    """A round is `round_steps` moves in each of `num_envs` games, then one update from them."""

    normalise_observations: bool = setting(False, "Not available to this agent")
    learning_rate: float = setting(4e-3, "The first step size, for Muon and Adam", above=0)
    decay_rounds: float = setting(
        100.0, "After n rounds the rate is divided by the root of 1 + n / this", above=0
    )
    discount: float = setting(0.99, "The discount of each step", at_least=0, at_most=1)
    trace_decay: float = setting(0.5, "The lambda of TD(lambda)", at_least=0, at_most=1)
    epsilon: float = setting(0.05, "The chance of a random move in training", at_least=0, at_most=1)
    round_steps: int = setting(16, "Moves of each game in a round", at_least=1, at_most=100_000)
    averaging: float = setting(
        0.05, "The latest share of the run that the saved weights average", at_least=0, at_most=1
    )


def assemble(settings: AfterstateTDSettings, parts: Parts) -> "Agent":
    from rlcanon.core.contracts import Source
    from rlcanon.core.features import Inputs
    from rlcanon.envs.unwrapping import game_in
    from rlcanon.training.agent import Agent, Cadence

    game, spec = game_in(parts.env), parts.spec
    if settings.normalise_observations:
        raise UsageError(
            "afterstate-td shows its network the game's states as they are. Leave out "
            "--normalise-observations."
        )
    copies = settings.num_envs or (_COPIES if parts.env is game else parts.copies)
    widths = Inputs.of(spec.observations).size + sum(settings.hidden)
    size = 8 * copies * settings.round_steps * spec.actions.outputs * widths
    require_memory("A round", size, "Lower --num-envs or --round-steps.")
    learner = parts.new_learner(settings, game=game)
    return Agent(spec, learner, Source(), (), Cadence(copies=copies, steps=settings.round_steps))


_COPIES = 64  # of a compiled game

AFTERSTATE_TD = Recipe(
    name="afterstate-td",
    summary="TD(lambda) on the afterstates of a game whose moves are known, such as 2048",
    home="rlcanon/2048-v0",
    settings=AfterstateTDSettings,
    learner="rlcanon.learners.afterstate_td:AfterstateTD",
    assemble=assemble,
    actions=("discrete",),
    particular=True,
    networks=("mlp", "cnn", "pairs"),
    presets={"default": {"steps": 2_000_000, "hidden": (128, 64), "eval_every": 200_000}},
    tuned={
        ("default", "rlcanon/2048-v0"): {
            "steps": 30_000_000,
            "hidden": (256, 64),
            "num_envs": 128,
            "discount": 1.0,
            "epsilon": 0.0,
            "eval_every": 10_000_000,
        }
    },
)
