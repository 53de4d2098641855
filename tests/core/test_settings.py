import dataclasses
import math

import numpy as np
import pytest
from helpers import every_agent

from rlcanon import UsageError, agents
from rlcanon.agents.td3 import TD3Settings
from rlcanon.core.settings import kinds


@pytest.mark.parametrize("count", ["1e5", "100_000", " 100000 ", 1e5, np.int64(100_000)])
def test_counts_as_people_type_them(count):
    steps = TD3Settings(steps=count).steps
    assert (steps, type(steps)) == (100_000, int)


@pytest.mark.parametrize("widths", ["64,32", "64, 32", "[64, 32]", [64, 32], np.array([64, 32])])
def test_widths_as_people_type_them(widths):
    assert TD3Settings(hidden=widths).hidden == (64, 32)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("learning_rate", -1, "above 0"),
        ("discount", 1.5, "at most 1"),
        ("batch_size", 1.5, "a whole number"),
        ("steps", "1,000", "a whole number"),
        ("steps", "1e999999999", "a whole number"),
        ("steps", True, "a whole number"),
        ("hidden", "64,0", "at least 1"),
        ("activation", "swish", "one of relu, tanh"),
        ("scale_rewards", "no", "true or false"),
    ],
)
def test_a_bad_value_is_named(name, value, expected):
    with pytest.raises(UsageError, match=f"{name}.* must be {expected}"):
        TD3Settings(**{name: value})


@every_agent
def test_every_number_is_checked_and_explained(agent):
    settings = agents.find(agent).settings
    for field in dataclasses.fields(settings):
        assert field.metadata["meaning"]
        for bad in (math.nan, math.inf, "x") if kinds(settings)[field.name] is not str else ():
            with pytest.raises(UsageError):
                settings(**{field.name: bad})
