import jax.numpy as jnp
import numpy as np
import probes
import pytest
from helpers import replay, same, train
from scipy import stats

import rlcanon
from rlcanon.core import keys
from rlcanon.core.records import Step
from rlcanon.envs.compiled import spec_of
from rlcanon.replay.rows import Rows
from rlcanon.replay.uniform import Replay


@pytest.mark.parametrize(("rounds", "kept"), [(2, range(1, 5)), (7, range(7, 15))])
def test_draws_are_uniform_over_the_newest_rows(rounds, kept):
    source, blank = Replay(8, 4000), Step.zeros(spec_of(probes.Clock()), (), 2, 1)
    ring = source.init(blank)
    for index in range(rounds):
        ring = source.add(ring, blank._replace(reward=2 * index + jnp.array([[1.0], [2.0]])))
    values, counts = np.unique(
        source.draw(ring, None, keys.from_seed(0)).reward, return_counts=True
    )
    assert values.tolist() == list(kept)
    assert stats.chisquare(counts).pvalue > 0.001


def test_records_of_every_type_come_back_unchanged():
    records = {
        "floats": np.array([[[-0.0, 1e-40]], [[3e38, 1.5]]], np.float32),
        "ints": np.array([-7, 2**31 - 1], np.int32),
        "flags": np.array([True, False]),
        "byte": np.array([[-128], [127]], np.int8),
        "picture": np.arange(24, dtype=np.uint8).reshape(2, 2, 2, 3),
    }
    for name, back in Rows.of(records).records.items():
        assert (back.dtype, back.shape) == (records[name].dtype, records[name].shape)
        assert np.asarray(back).tobytes() == records[name].tobytes()


def test_the_successor_of_the_last_step_is_not_the_reset():
    rows = replay(train("td3", probes.Clock(), steps=260, num_envs=2))
    assert same(rows.next_obs.value[0], rows.obs.value[0] + 1)
    assert same(rows.truncated, rows.next_obs.value[0][:, 0] == 5)


def test_a_replay_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(rlcanon.UsageError, match=r"replay buffer needs 48,000\.0 GB"):
        train("td3", "Pendulum-v1", replay_size=10**12)
