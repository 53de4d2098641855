"""Work that is large enough for a GPU, beside PyTorch on the same one."""

import dataclasses

from cases_policy_search import CASES as POLICY_SEARCH
from kinds import Case, pace

_COPIES, _BATCH = 8, 256
_DQN = {"num_envs": _COPIES, "batch_size": _BATCH, "updates_per_step": 1 / 32, "round_steps": 4}
_DQN |= {"preset": "paper", "replay_size": 100_000, "warmup_steps": 500, "exploration_steps": 0}
_DQN_SB3 = {"batch_size": _BATCH, "train_freq": 4, "buffer_size": 100_000, "learning_starts": 500}
_DQN_SB3 |= {"exploration_initial_eps": 0.1, "exploration_final_eps": 0.1}
# The noise is too small for any member to reach the flag, so every episode lasts 200 steps.
_ES = {"hidden": [64], "population": 10_000, "episodes_per_member": 8, "widen_on_ties": False}
_ES |= {"noise": 1e-3, "learning_rate": 1e-6}
_2048 = {"network": "mlp", "hidden": [512, 256], "num_envs": 4096, "round_steps": 16}


def _beside_pytorch(agent, env, a_round, settings):
    rows = {
        name: (contender, {"settings": settings})
        for name, contender in (("rlcanon", "rlcanon:agent"), ("PyTorch", "torch"))
    }
    return pace(agent, env, 40 * a_round, 4 * a_round, rows)


_seeds = POLICY_SEARCH["seeds"]
_CASES = {
    "gpu-dqn": pace(
        *("dqn", "PongNoFrameskip-v4", 40_000, 4000),
        {
            "rlcanon": ("rlcanon:agent", {"settings": _DQN}),
            "Stable-Baselines3": ("stable_baselines3:agent", {"settings": _DQN_SB3}),
        },
        copies=_COPIES,
    ),
    "gpu-seeds": Case(
        _seeds.job, {label: row for label, row in _seeds.rows.items() if "rejax" not in label}
    ),
    "gpu-es": _beside_pytorch("es", "MountainCar-v0", 10_000 * 8 * 200, _ES),
    "gpu-2048": _beside_pytorch("afterstate-td", "rlcanon/2048-v0", 4096 * 16, _2048),
}
CASES = {name: dataclasses.replace(case, on_gpu=True) for name, case in _CASES.items()}
