"""How should the noise of a plain evolution strategy fall? The claims are those made for it."""

import numpy as np

from rlcanon.api.playing import evaluate
from rlcanon.studies.study import Claim, Study
from rlcanon.training.launch import Run
from rlcanon.training.logbook import METRICS, read_table

WINDOW = 50  # generations over which the population's return is smoothed
NEAR_PEAK = 0.95  # of the way from the first return to the best


def measure(run: Run) -> dict[str, float]:
    returns = read_table(run.path / METRICS)["return"]  # one row for each generation
    final = returns[-len(returns) // 10 :]
    smooth = np.convolve(returns, np.ones(WINDOW) / WINDOW, "valid")
    near_peak = smooth >= returns[0] + NEAR_PEAK * (smooth.max() - returns[0])
    return {
        "population's return": final.mean(),
        "noise-free return": evaluate(run.last_policy, episodes=200, seed=10_000).mean,
        "deviation between generations": final.std(),
        "generations to the peak": near_peak.argmax() + WINDOW,
    }


SCORE, SPREAD = "population's return", "deviation between generations"
TIME = "generations to the peak"

STUDY = Study(
    name="es-noise",
    title="Noise schedules of a linear evolution strategy on MountainCar",
    shared={"agent": "es", "env": "MountainCar-v0", "preset": "paper", "eval_episodes": 0},
    arms={
        schedule: {"noise_schedule": schedule}
        for schedule in ("constant", "linear", "exponential", "plateau")
    },
    measure=measure,
    claims=[
        Claim("Linear decay ends higher than constant noise", SCORE, "linear", "constant"),
        Claim("Linear decay ends higher than exponential", SCORE, "linear", "exponential"),
        Claim("Linear decay varies less than constant noise", SPREAD, "constant", "linear"),
        Claim(
            "Exponential decay varies less than constant noise", SPREAD, "constant", "exponential"
        ),
        Claim("Exponential decay varies less than linear", SPREAD, "linear", "exponential"),
        Claim("Linear decay peaks sooner than constant noise", TIME, "constant", "linear"),
        Claim("Exponential decay peaks sooner than linear", TIME, "linear", "exponential"),
        Claim("Raising the noise on a plateau beats exponential", SCORE, "plateau", "exponential"),
    ],
    seeds=10,
    quick={"generations": 300},
    full={"generations": 20_000},
    by_generation=True,
)
