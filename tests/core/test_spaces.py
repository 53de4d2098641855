import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from rlcanon.core.actions import actions_of
from rlcanon.core.errors import BadValue
from rlcanon.core.features import encode
from rlcanon.core.observations import Observations


def features(space, observation, layout=None):
    observations = Observations.of(space, layout)
    return encode(observations, observations.pack(observation), ())


@pytest.mark.parametrize("xp", [np, jnp])
def test_outputs_map_to_the_low_middle_and_high_of_each_dimension(xp):
    actions = actions_of(Box(np.array([0, -5], "f"), np.array([1, -2], "f")))
    mapped = [actions.unpack(xp.full(2, output), xp) for output in (-1.0, 0.0, 1.0)]
    np.testing.assert_array_equal(mapped, [[0, -5], [0.5, -3.5], [1, -2]])


def test_offset_categories_become_one_hot():
    assert features(Discrete(3, start=-1), -1).vector.tolist() == [1, 0, 0]
    space = MultiDiscrete([2, 3], start=[5, -1])
    assert features(space, [6, -1]).vector.tolist() == [0, 1, 1, 0, 0]


def test_a_picture_is_the_same_in_either_layout():
    picture = np.random.default_rng(0).integers(256, size=(10, 7, 3), dtype=np.uint8)
    picture[0, 0, 0] = 255
    last = features(Box(0, 255, (10, 7, 3), np.uint8), picture).images[0]
    first = features(Box(0, 255, (3, 10, 7), np.uint8), picture.transpose(2, 0, 1)).images[0]
    np.testing.assert_array_equal(first, last)
    assert last[0, 0, 0] == 1


def test_an_ambiguous_layout_can_be_declared():
    cube, space = np.arange(64, dtype=np.uint8).reshape(4, 4, 4), Box(0, 255, (4, 4, 4), np.uint8)
    last = features(space, cube, "channels-last").images[0]
    first = features(space, cube, "channels-first").images[0]
    np.testing.assert_array_equal(first, last.transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("space", "observation", "cause"),
    [
        (Box(-1, 1, (2, 3)), np.zeros((3, 2)), r"shape \(3, 2\), not \(2, 3\)"),
        (Box(-1, 1, (2,)), [0, np.inf], "NaN or infinite"),
        (Box(-1, 1, (2,)), {"a": 1}, "does not fit"),
        (Discrete(3), 3, "outside its space"),
    ],
)
def test_a_bad_observation_gets_its_cause(space, observation, cause):
    with pytest.raises(BadValue, match=cause):
        Observations.of(space).pack(observation)


@pytest.mark.parametrize(
    ("space", "mask", "flags"),
    [
        (Discrete(3), [1, 0, 1], [1, 0, 1]),
        (MultiDiscrete([2, 3]), (np.array([1, 0]), np.array([0, 1, 1])), [1, 0, 0, 1, 1]),
        (MultiBinary(3), np.array([0, 1, 2]), [1, 0, 0, 1, 1, 1]),
    ],
)
def test_masks_in_gymnasiums_forms(space, mask, flags):
    assert actions_of(space).pack_mask(mask).tolist() == flags


def test_a_mask_must_leave_every_choice_a_value():
    with pytest.raises(BadValue, match="allows no action"):
        actions_of(MultiDiscrete([2, 2])).check_playable(np.array([1, 1, 0, 0], bool))
