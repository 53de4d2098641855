"""Intervals that stay honest for a handful of seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

CONFIDENCE = 0.95


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def mean_interval(sample: Sequence[float]) -> Interval:
    return _around(float(np.mean(sample)), [sample])


def welch_interval(first: Sequence[float], second: Sequence[float]) -> Interval:
    """Of the first mean less the second, without assuming equal variances."""
    return _around(float(np.mean(first) - np.mean(second)), [first, second])


def _around(centre: float, samples: list[Sequence[float]]) -> Interval:
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return Interval(centre, -np.inf, np.inf)
    variances = np.array([np.var(sample, ddof=1) for sample in samples]) / sizes
    if not variances.any():
        return Interval(centre, centre, centre)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * np.sqrt(variances.sum()))
    return Interval(centre, centre - reach, centre + reach)
