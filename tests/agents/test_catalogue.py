"""Each paper's policy network, at its own size, goes through training and a file."""

import numpy as np
import pytest
import toys
from gymnasium.spaces import Box, Dict
from helpers import same, train

import rlcanon
from rlcanon.networks import NETWORKS, POLICY, papers

QUICK = {"a3c-lstm", "ddpg"}
NAMES = [
    pytest.param(name, marks=() if name in QUICK else pytest.mark.slow)
    for name, entry in NETWORKS.items()
    if entry.role == POLICY and entry.paper is not papers.GENERAL
]


@pytest.mark.parametrize("name", NAMES)
def test_es_trains_saves_and_loads_it(name):
    entry = NETWORKS[name]
    parts = {f"image{i}": Box(0, 255, shape, np.uint8) for i, shape in enumerate(entry.images)}
    space = Dict(parts | ({"vector": Box(-1, 1, (entry.vector,))} if entry.vector else {}))
    env = toys.Spaces(space, Box(-1, 1, (entry.outputs,)))
    given = {"network": name, "hidden": None, "image_layout": "channels-last", "population": 2}
    run = train("es", env, generations=2, **given)
    observation = space.sample()
    assert same(rlcanon.load(run.path).act(observation), run.policy.act(observation))
    assert np.isfinite(run.score)
    assert run.policy.parameter_count == (
        rlcanon.describe(name, env, image_layout="channels-last").parameters
    )
