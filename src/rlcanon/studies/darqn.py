"""Does attention find the one thing that matters in a crowded picture, and does that pay?"""

import gymnasium
import numpy as np

from rlcanon.envs.pixels.cue import FRAME
from rlcanon.studies.measures import FRESH_SEED, final_return, lifetime_return
from rlcanon.studies.study import Claim, Study
from rlcanon.training.launch import Run

SCENES, CELL = 200, 8


def attention_on_cue(run: Run) -> float:
    """The share of attention that falls on the cue's cell and the eight around it."""
    env, policy, shares = gymnasium.make("rlcanon/Cue-v0"), run.last_policy, []
    for scene in range(SCENES):
        picture, _ = env.reset(seed=FRESH_SEED + scene)
        policy.reset()
        policy.act(picture)
        heat, corner = np.asarray(policy.attention), np.argwhere(picture == FRAME)[0]
        around = tuple(slice(max(edge - CELL, 0), edge + 2 * CELL) for edge in corner)
        shares.append(heat[around].sum() / heat.sum())
    return float(np.mean(shares))


def measure(run: Run) -> dict[str, float]:
    return {
        "lifetime return": lifetime_return(run),
        "final return": final_return(run, 100),
        "attention on the cue": attention_on_cue(run),
    }


STUDY = Study(
    name="darqn",
    title="DARQN on a cue among distractors",
    shared={"agent": "darqn", "env": "rlcanon/Cue-v0", "steps": 20_000, "eval_every": 2000},
    arms={
        "soft": {"attention": "soft"},
        "hard": {"attention": "hard"},
        "hard from the start": {"attention": "hard", "soft_steps": 0},
        "uniform": {"attention": "uniform"},
    },
    measure=measure,
    claims=[
        Claim("Soft attention learns more than uniform", "lifetime return", "soft", "uniform"),
        Claim("Hard attention learns more than uniform", "lifetime return", "hard", "uniform"),
        Claim("It does so with no soft start", "lifetime return", "hard from the start", "uniform"),
        Claim("Soft attention looks at the cue", "attention on the cue", "soft", "uniform"),
        Claim("Hard attention looks at the cue", "attention on the cue", "hard", "uniform"),
    ],
    quick={"steps": 2000},
    full={"steps": 200_000},
)
