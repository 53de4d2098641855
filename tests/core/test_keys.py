import jax
import numpy as np
import pytest
from scipy import stats

from rlcanon.core import keys


def family():
    """Keys as training derives them: neighbouring seeds, rounds, children and grandchildren."""
    roots = [keys.from_seed(seed) for seed in range(3)]
    for index in range(30):
        roots.append(keys.following(roots[index]))
    children = keys.child(np.array(roots)[:, None], np.arange(16)).reshape(-1, 2)
    grandchildren = keys.child(children[:, None], np.arange(64)).reshape(-1, 2)
    return np.concatenate([np.array(roots), children, grandchildren])


def test_derived_keys_are_distinct():
    derived = family()
    assert len(np.unique(derived, axis=0)) == len(derived)


@pytest.mark.parametrize("generator", [keys.philox, lambda key: key], ids=["philox", "default"])
def test_related_keys_draw_independent_uniform_numbers(generator):
    draws = np.array(jax.vmap(lambda key: jax.random.uniform(generator(key)))(family()))
    assert stats.kstest(draws, "uniform").pvalue > 0.001
    for lag in (1, 2, 64, 1024):
        assert stats.pearsonr(draws[lag:], draws[:-lag]).pvalue > 0.001


def test_the_sequence_carries_into_its_high_word():
    assert keys.following(np.array([7, 2**32 - 1], np.uint32)).tolist() == [8, 0]
