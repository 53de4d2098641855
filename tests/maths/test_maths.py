import numpy as np
from scipy import stats

from rlcanon.maths.moments import Moments
from rlcanon.maths.ranks import centred_ranks
from rlcanon.maths.statistics import mean_interval, welch_interval


def test_moments_keep_a_small_spread_around_a_large_mean():
    data = (1000 + 0.01 * np.random.default_rng(0).normal(size=(301, 2))).astype("f")
    moments = Moments.empty(2)
    for rows in np.split(data, [1, 2, 50, 200]):
        moments = moments.including(rows)
    np.testing.assert_allclose(moments.mean, data.mean(0, dtype=float), rtol=1e-6)
    np.testing.assert_allclose(moments.deviation, data.std(0, dtype=float), rtol=0.02)


def test_what_never_varies_is_not_scaled():
    assert Moments.empty(2).including(np.array([[0, 0.1]] * 7, "f")).deviation.tolist() == [1, 1]


def test_tied_scores_share_a_rank():
    ranks = centred_ranks(np.array([5.0, -200, -200, 9, 0]))
    assert ranks.tolist() == [0.25, -0.375, -0.375, 0.5, 0]
    assert not centred_ranks(np.ones(4)).any()


def test_intervals_agree_with_scipy():
    first, second = [1.0, 2.5, 2.0, 4.0, 3.0], [0.5, -3.0, 6.0]
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    np.testing.assert_allclose(welch_interval(first, second)[1:], welch)
    np.testing.assert_allclose(
        mean_interval(first)[1:], stats.ttest_1samp(first, 0).confidence_interval()
    )


def test_one_seed_says_nothing():
    assert welch_interval([1.0], [0.0, 0.1])[1:] == (-np.inf, np.inf)
