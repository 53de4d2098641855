"""The benchmarks: in each, a few contenders and the job that each one is given."""

import cases_episodic
import cases_gpu
import cases_off_policy
import cases_policy_search
import cases_product
from kinds import GYMNASIUM, Case, pace, score

# A contender's script, and the packages of its own environment if it needs one.
CONTENDERS = {
    "rlcanon": ("run_rlcanon.py", None),
    "command": ("run_command.py", None),
    "stable_baselines3": ("run_stable_baselines.py", "stable-baselines"),
    "sbx": ("run_stable_baselines.py", "stable-baselines"),
    "rlcanon:agent": ("run_rlcanon_agent.py", None),
    "rlcanon:product": ("run_product.py", None),
    "rlcanon:answers": ("run_answers.py", None),
    "stable_baselines3:agent": ("run_stable_baselines_agent.py", "stable-baselines"),
    "sbx:agent": ("run_stable_baselines_agent.py", "stable-baselines"),
    "sb3_contrib:agent": ("run_stable_baselines_agent.py", "stable-baselines"),
    "rlcanon:seeds": ("run_seeds.py", None),
    "rejax:seeds": ("run_seeds.py", "rejax"),
    "stable_baselines3:seeds": ("run_seeds.py", "stable-baselines"),
    "rlcanon:spread": ("run_spread.py", None),
    "rejax": ("run_rejax.py", "rejax"),
    "rejax:ppo": ("run_rejax_ppo.py", "rejax"),
    "evosax": ("run_evosax.py", "evosax"),
    "torch": ("run_torch.py", "stable-baselines"),
}
_QUICK_IMPORT = "ml-dtypes<0.7"  # as rlcanon has it
PACKAGES = {
    "stable-baselines": [
        "torch==2.13.0",
        "stable-baselines3==2.9.2",
        "sb3-contrib==2.9.2",
        "sbx-rl==0.28.0",
        "gymnasium[box2d,mujoco]",
        _QUICK_IMPORT,
        "ale-py",
        "opencv-python-headless",
    ],
    "rejax": ["rejax==0.1.3", "gymnax==0.0.9", "jax==0.10.2", _QUICK_IMPORT],
    "evosax": ["evosax==0.3.2", "gymnax==1.1.0", "jax==0.10.2", _QUICK_IMPORT],
}


SMALL = {
    "agent": "td3",
    "env": "Pendulum-v1",
    "measure": "pace",
    "hidden": [64, 64],
    "batch_size": 64,
    "learning_rate": 1e-3,
    "discount": 0.98,
    "tau": 0.005,
    "warmup_steps": 1000,
    "replay_size": 40_000,
    "steps": 7000,
    "burst": 1,
    "threads": 1,
    "compile_env": True,
    "normalise": False,
}
LARGE = SMALL | {"hidden": [256, 256], "batch_size": 256, "threads": 2, "steps": 4000}
# Among the quickest to solve Pendulum in a grid of 16 settings, on seeds 100 to 106.
QUICKEST = {"learning_rate": 2e-3, "tau": 0.06, "warmup_steps": 500, "replay_size": 10_000}
BURSTS = {"burst": 50}


# The tuned DQN of rl-baselines3-zoo (hyperparams/dqn.yml), with its budget.
_ZOO_NAMES = (
    *("learning_rate", "batch_size", "buffer_size", "learning_starts", "gamma"),
    *("target_update_interval", "train_freq", "gradient_steps"),
    *("exploration_fraction", "exploration_final_eps"),
)
ZOO = {
    env: (steps, dict(zip(_ZOO_NAMES, row, strict=True), policy_kwargs={"net_arch": [256, 256]}))
    for env, (steps, *row) in {
        "CartPole-v1": (50_000, 2.3e-3, 64, 100_000, 1000, 0.99, 10, 256, 128, 0.16, 0.04),
        "Acrobot-v1": (100_000, 6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1),
        "MountainCar-v0": (120_000, 4e-3, 128, 10_000, 1000, 0.98, 600, 16, 8, 0.2, 0.07),
        "LunarLander-v3": (100_000, 6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1),
    }.items()
}


def _zoo_score(env):
    steps, settings = ZOO[env]
    rows = {
        "rlcanon": ("rlcanon:agent", {}),
        "rlcanon, half the steps": ("rlcanon:agent", {"steps": steps // 2}),
        "Stable-Baselines3": ("stable_baselines3:agent", {"settings": settings}),
    }
    return score("dqn", env, steps, 100, rows)


# The zoo's CartPole, in rlcanon's names. SB3 copies its target once for each burst of updates.
_ZOO_CARTPOLE = (
    {
        "hidden": [256, 256],
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "replay_size": 100_000,
        "updates_per_step": 0.5,
        "round_steps": 256,
        "target_period": 128,
        "gradient_clip": 10,
        "exploration_steps": 1000,
        "final_epsilon": 0.04,
    }
    | dict.fromkeys(
        ("double", "dueling", "prioritised", "normalise_observations", "scale_rewards"), False
    )
    | {"n_step": 1}
)
# Epsilon is at its final value from the start, so that both networks choose the actions.
_NATURE = {"preset": "paper", "replay_size": 100_000, "warmup_steps": 500, "exploration_steps": 0}
_NATURE_SB3 = {
    "learning_rate": 2.5e-4,
    "batch_size": 32,
    "buffer_size": 100_000,
    "learning_starts": 500,
    "train_freq": 4,
    "target_update_interval": 10_000,
    "exploration_initial_eps": 0.1,
    "exploration_final_eps": 0.1,
}


def _replay_of(size):
    return "rlcanon", {"replay_size": size, "warmup_steps": size, "steps": size + 20_000}


def _command(*words, episodes, **more):
    return Case({"words": words, "episodes": episodes}, {"cold": ("command", {})}, **more)


CASES = {
    "td3-small": Case(
        SMALL,
        {
            "rlcanon": ("rlcanon", {"steps": 30_000}),
            "rejax": ("rejax", {}),
            "rejax, replay of 10,000": ("rejax", {"replay_size": 10_000}),
        },
        seeds=range(5),
    ),
    "side-by-side": Case(
        SMALL, {"rlcanon": ("rlcanon", {"steps": 100_000})}, seeds=range(4), one_core=True
    ),
    "td3-gymnasium": Case(
        SMALL | GYMNASIUM,
        {
            "rlcanon": ("rlcanon", {}),
            "Stable-Baselines3": ("stable_baselines3", {"steps": 4000}),
            "SBX": ("sbx", {}),
            "rlcanon, bursts of 50": ("rlcanon", BURSTS),
            "SBX, bursts of 50": ("sbx", BURSTS),
        },
    ),
    "td3-large": Case(
        LARGE,
        {
            "rlcanon": ("rlcanon", {}),
            "Stable-Baselines3": ("stable_baselines3", {}),
            "SBX": ("sbx", {}),
            "SBX, bursts of 50": ("sbx", BURSTS),
            "rejax, replay of 10,000": ("rejax", {"replay_size": 10_000}),
        },
    ),
    "replay": Case(SMALL, {"10,000": _replay_of(10_000), "1,000,000": _replay_of(1_000_000)}),
    "solve": Case(
        SMALL | QUICKEST | {"measure": "solve", "steps": 10_000},
        {
            "rlcanon": ("rlcanon", {"normalise": True}),
            "Stable-Baselines3": ("stable_baselines3", {}),
            "SBX, bursts of 50": ("sbx", BURSTS),
            "rejax": ("rejax", {}),
            "rlcanon, warm cache": ("rlcanon", {"normalise": True}),
        },
        seeds=range(5),
        warm={"rlcanon, warm cache"},
    ),
    "pendulum": _command(episodes=100, seeds=range(10)),
    "pendulum-warm": Case({"words": [], "episodes": 100}, {"warm": ("command", {})}, warm={"warm"}),
    "halfcheetah": Case(
        LARGE
        | {"env": "HalfCheetah-v5", "measure": "score", "discount": 0.99, "threads": 1}
        | {"warmup_steps": 10_000, "replay_size": 100_000, "steps": 100_000},
        {"rlcanon": ("rlcanon", {}), "SBX": ("sbx", {})},
        seeds=range(5),
        one_core=True,
    ),
    # The noise is too small for any member to reach the flag, so every episode lasts 200 steps.
    "es-speed": Case(
        {"agent": "es", "env": "MountainCar-v0", "measure": "pace", "hidden": [16]}
        | {"population": 100, "episodes_per_member": 8, "generations": 100}
        | {"noise": 1e-3, "learning_rate": 1e-6},
        {"rlcanon": ("rlcanon", {}), "evosax": ("evosax", {})},
    ),
    "dqn-speed": pace(
        *("dqn", "CartPole-v1", 12_000, 2000),
        {
            "rlcanon": ("rlcanon:agent", {"settings": _ZOO_CARTPOLE, "steps": 30_000}),
            "rlcanon, through Gymnasium": (
                "rlcanon:agent",
                {"settings": _ZOO_CARTPOLE | GYMNASIUM},
            ),
            "Stable-Baselines3": ("stable_baselines3:agent", {"settings": ZOO["CartPole-v1"][1]}),
            "SBX": ("sbx:agent", {"settings": ZOO["CartPole-v1"][1]}),
        },
    ),
    "atari-speed": pace(
        *("dqn", "PongNoFrameskip-v4", 3000, 750),
        {
            "rlcanon": ("rlcanon:agent", {"settings": _NATURE}),
            "Stable-Baselines3": ("stable_baselines3:agent", {"settings": _NATURE_SB3}),
        },
        threads=2,
    ),
    **{f"dqn-{env[:-3].lower()}": _zoo_score(env) for env in ZOO},
    **cases_policy_search.CASES,
    **cases_off_policy.CASES,
    **cases_episodic.CASES,
    **cases_product.CASES,
    **cases_gpu.CASES,
    "mountaincar": _command("es", "--env", "MountainCar-v0", episodes=1000, seeds=range(10)),
    "swimmer": _command("es", "--env", "Swimmer-v5", episodes=10, seeds=range(5)),
}
