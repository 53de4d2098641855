"""Actor-Mimic's loss by hand, and the games that it accepts. Whole runs are in test_transfer.py."""

from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from rounds import KEY, seen
from scipy import special

import rlcanon
from rlcanon.agents.actor_mimic import MimicSettings, first_game
from rlcanon.api.assembling import assembled
from rlcanon.core.actions import Choices
from rlcanon.core.compiling import RUN_ONCE
from rlcanon.core.features import Inputs
from rlcanon.core.records import Step
from rlcanon.learners.mimic import ActorMimic, Advice
from rlcanon.networks.blueprint import Blueprint

SLOTS, WIDTHS, TAU, BETA = ((0, 1, 2), (0, 2)), (2, 5), 0.5, 0.1


@pytest.mark.parametrize("relative", [False, True])
def test_the_loss_regresses_each_teachers_legal_policy_and_features(relative):
    network, rng = Blueprint.of("mlp", hidden=(4,), activation="tanh"), np.random.default_rng(0)
    parts = Inputs(vector=2), Choices.of(Discrete(3)), network, SLOTS, WIDTHS
    learner = ActorMimic(*parts, relative, TAU, BETA, 0, 0, 0, 0)
    shapes = jax.eval_shape(learner.init, KEY).pupil
    pupil = jax.tree.map(lambda x: rng.normal(size=x.shape).astype("f"), shapes)
    x, values, features = (rng.normal(size=(2, 6, width)).astype("f") for width in (2, 3, 5))
    legal = np.broadcast_to([[np.isin(range(3), own)] for own in SLOTS], values.shape)
    batch = Step(seen(x, mask=legal), *[None] * 5, Advice(values, features))

    (first, last), expected = pupil.network.stack.layers, []
    for game, (own, f) in enumerate(zip(SLOTS, pupil.maps, strict=True)):
        hidden, q = np.tanh(x[game] @ first.weight + first.bias), values[game][:, own]
        teacher = special.softmax(q / (TAU * (q.std(1).mean() if relative else 1)), axis=1)
        student = special.log_softmax((hidden @ last.weight + last.bias)[:, own], axis=1)
        errors = hidden @ f.weight + f.bias - features[game, :, : WIDTHS[game]]
        expected.append(-(teacher * student).sum(1) + BETA * (errors**2).sum(1))
    loss = jax.jit(lambda *given: learner.loss(*given)[0], compiler_options=RUN_ONCE)(pupil, batch)
    assert loss == pytest.approx(np.mean(expected), rel=1e-5)


def test_only_a_teachers_own_game_may_be_named():
    origins = {
        "a": {"env": "A-v0", "env_args": ["size=3"], "wrappers": ["flicker:0.5"]},
        "b": {"env": "B-v0", "env_args": [], "wrappers": []},
    }

    def teacher(_, name):
        return SimpleNamespace(origin=SimpleNamespace(image_layout=None, **origins[name]))

    def chosen(given):
        return first_game(MimicSettings(teacher=("a", "b")), given, SimpleNamespace(policy=teacher))

    first = {"env": "A-v0", "env_args": {"size": 3}, "wrappers": ("flicker:0.5",)}
    for given in ({}, {"env": "A-v0"}, *origins.values()):
        assert chosen(given) == first
    others = {"env": "C-v0"}, {"env_args": {"size": 4}}, {"wrappers": ["delay:1"]}
    for given in (*others, origins["a"] | {"env": "B-v0"}):
        with pytest.raises(rlcanon.UsageError, match="own environments: A-v0, B-v0"):
            chosen(given)


def test_a_config_cannot_name_another_game_and_a_runs_own_is_accepted():
    Path("mine.toml").write_text('agent = "actor-mimic"\nenv = "CartPole-v1"')
    with pytest.raises(rlcanon.UsageError, match="plays its teachers' own environments"):
        rlcanon.train(config="mine.toml", steps=12)
    with assembled({"agent": "actor-mimic", "teacher": "pretrained/catch"}, Path("runs")) as ready:
        own = ready.place() / "config.toml"
    for given, game in (({}, "Catch"), ({"teacher": "pretrained/forage"}, "Forage")):
        with assembled({"config": own} | given, Path("runs")) as ready:
            assert ready.config.env.name == f"rlcanon/{game}-v0"
