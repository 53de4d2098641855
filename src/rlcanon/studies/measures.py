"""Measures that several studies take of a run."""

from rlcanon.api.playing import evaluate
from rlcanon.training.launch import Run
from rlcanon.training.logbook import EVALUATIONS, read_table

FRESH_SEED = 10_000


def lifetime_return(run: Run) -> float:
    """The mean of all its evaluations: the area under the learning curve."""
    return float(read_table(run.path / EVALUATIONS)["eval_return"].mean())


def final_return(run: Run, episodes: int = 300) -> float:
    return evaluate(run.last_policy, episodes=episodes, seed=FRESH_SEED).mean
