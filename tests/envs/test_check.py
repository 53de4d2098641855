import jax.numpy as jnp
import numpy as np
import probes
import pytest

import rlcanon


class Branches(probes.Clock):
    def step(self, state, action, key):
        return state, (1.0 if action[0] > 0 else 0.0), False


class ChangesType(probes.Clock):
    def reset(self, key):
        return jnp.zeros(1, int)

    def step(self, state, action, key):
        return state + action, 0.0, False


class RewardHasAnAxis(probes.Clock):
    def step(self, state, action, key):
        return state, action, False


class WrongShape(probes.Clock):
    def observe(self, state):
        return jnp.zeros(2)


class LeavesItsSpace(probes.Clock):
    def observe(self, state):
        return -state


class HiddenRandomness(probes.Clock):
    def step(self, state, action, key):
        return state, np.random.default_rng().normal(), False


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (Branches(), "jnp.where in place of `if`"),
        (ChangesType(), r"int32\[1\] after reset, and float32\[1\] after step"),
        (RewardHasAnAxis(), "no axes"),
        (WrongShape(), r"shape \(2,\), not \(1,\)"),
        (LeavesItsSpace(), "left its observation space"),
        (HiddenRandomness(), "two results for one seed"),
        (probes.Clock(spoils="reward"), "reward nan at step 37"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_breach_is_named(env, cause):
    with pytest.raises(rlcanon.UsageError, match=cause):
        rlcanon.check_env(env)
