"""Intervals that stay honest for a handful of seeds."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # whose `stats` loads at its first use, and takes 0.6 s

CONFIDENCE = 0.95
_MOST_SPLITS = 20_000  # which 8 seeds against 8 stay under


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def mean_interval(sample: Sequence[float]) -> Interval:
    return _around(float(np.mean(sample)), [sample])


def welch_interval(first: Sequence[float], second: Sequence[float]) -> Interval:
    """Of the first mean less the second, without assuming equal variances."""
    return _around(float(np.mean(first) - np.mean(second)), [first, second])


def iqm_interval(sample: Sequence[float]) -> Interval:
    """Of the mean without the lowest and highest quarters, by Yuen's t.

    A bootstrap would cover far less than it claims, with a handful of seeds.
    """
    size, cut = len(sample), len(sample) // 4
    kept = np.sort(sample)[cut : size - cut]
    if len(kept) < 2:
        return Interval(float(kept.mean()), -np.inf, np.inf)
    winsorised = np.clip(sample, kept[0], kept[-1])
    error = np.sqrt(size * np.var(winsorised) / (len(kept) * (len(kept) - 1)))
    centre, reach = (
        float(kept.mean()),
        float(_student(len(kept) - 1) * error),
    )
    return Interval(centre, centre - reach, centre + reach)


def improvement(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """The chance that one of the first beats one of the second, ties being halves; its p-value."""
    wins, p_value = scipy.stats.mannwhitneyu(first, second)
    fewer = min(len(first), len(second))
    if math.comb(len(first) + len(second), fewer) <= _MOST_SPLITS:
        # With ties SciPy approximates, and finds p = 0.047 where 3 against 3 allow only 0.1.
        ranks = scipy.stats.rankdata([*first, *second])
        ranks -= ranks.mean()
        sums = np.abs([sum(side) for side in itertools.combinations(ranks.tolist(), fewer)])
        p_value = np.mean(sums >= abs(ranks[: len(first)].sum()))
    return float(wins) / (len(first) * len(second)), float(np.nan_to_num(p_value, nan=1))


def _around(centre: float, samples: list[Sequence[float]]) -> Interval:
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return Interval(centre, -np.inf, np.inf)
    variances = np.array([np.var(sample, ddof=1) for sample in samples]) / sizes
    if not variances.any():
        return Interval(centre, centre, centre)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    reach = float(_student(freedom) * np.sqrt(variances.sum()))
    return Interval(centre, centre - reach, centre + reach)


def _student(freedom: float) -> float:
    return scipy.special.stdtrit(freedom, (1 + CONFIDENCE) / 2)
