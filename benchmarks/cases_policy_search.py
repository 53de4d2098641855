"""The benchmarks of PPO, TRPO, SAC and their relatives."""

from kinds import GYMNASIUM, Case, pace, score

_UNSCALED = {"normalise_observations": False, "scale_rewards": False}
# Stable-Baselines3's defaults, in rlcanon's names.
_PPO = _UNSCALED | {
    "num_envs": 1,
    "rollout_steps": 2048,
    "batch_size": 64,
    "epochs": 10,
    "learning_rate": 3e-4,
    "exploration_noise": 1,
}
_TRPO = _UNSCALED | {
    "num_envs": 1,
    "batch_size": 2048,
    "max_kl": 0.01,
    "cg_iterations": 15,
    "damping": 0.1,
    "backtracks": 10,
    "baseline_learning_rate": 1e-3,
    "baseline_epochs": 10,
    "baseline_batch_size": 128,
}
_REJAX = {"num_steps": 2048, "num_minibatches": 32, "num_epochs": 10}
_ROUND = 2048


def _ours(settings, **more):
    return "rlcanon:agent", {"settings": settings, **more}


def _seeds(rounds, more=None):
    ours, rejax = ("rlcanon:seeds", {"settings": _PPO}), {"settings": _REJAX}
    rows = {
        "rlcanon": ours,
        "rejax, mapped": ("rejax:seeds", rejax | {"devices": 1}),
        "rejax, mapped on each core": ("rejax:seeds", rejax | {"devices": 2}),
    }
    job = {"env": "CartPole-v1", "seeds": 16, "steps": rounds * _ROUND}
    return Case(job, rows | (more or {}), seeds=range(1))


def _theirs(library, **settings):
    return f"{library}:agent", {"settings": settings}


def _sac_speed(width, batch, steps, threads):
    ours = _UNSCALED | {"hidden": [width] * 2, "batch_size": batch, "warmup_steps": 500}
    theirs = {"policy_kwargs": {"net_arch": [width] * 2}, "batch_size": batch}
    theirs["learning_starts"] = 500
    rows = {
        "rlcanon": _ours(ours),
        "rlcanon, through Gymnasium": _ours(ours | GYMNASIUM),
        "SBX": _theirs("sbx", **theirs),
        "SBX, bursts of 50": _theirs("sbx", **theirs, train_freq=50, gradient_steps=50),
        "Stable-Baselines3": _theirs("stable_baselines3", **theirs),
    }
    return pace("sac", "Pendulum-v1", steps, 1000, rows, threads)


def _each(env, steps, episodes, agents, **more):
    return score(
        None, env, steps, episodes, {agent: _ours({}, agent=agent) for agent in agents} | more
    )


_OTHERS = ("reinforce", "tnpg", "rwr", "reps", "a3c")
_Q_LEARNERS = ("async-q", "async-sarsa", "async-nstep-q")
_FIVE_FORCES = {
    agent: _ours({"wrappers": ["discretize:5"]}, agent=agent, steps=300_000)
    for agent in _Q_LEARNERS
}
_LONG = {"steps": 200 * _ROUND, "settled": 10 * _ROUND}

CASES = {
    "ppo-speed": pace(
        *("ppo", "CartPole-v1", 8 * _ROUND, _ROUND),
        {
            "rlcanon": _ours(_PPO, **_LONG),
            "rejax": ("rejax:ppo", {"settings": _REJAX, **_LONG}),
            "rlcanon, through Gymnasium": _ours(_PPO | GYMNASIUM, steps=20 * _ROUND),
            "SBX": _theirs("sbx"),
            "Stable-Baselines3": _theirs("stable_baselines3"),
        },
    ),
    "seeds": _seeds(25, {"Stable-Baselines3, two processes": ("stable_baselines3:seeds", {})}),
    "seeds-long": _seeds(100),
    "ray": Case(
        {"tasks": 16, "task_seconds": 10},
        {"processes": ("rlcanon:spread", {"ray": None}), "Ray": ("rlcanon:spread", {"ray": True})},
        seeds=range(1),
    ),
    "trpo-speed": pace(
        *("trpo", "CartPole-v1", 8 * _ROUND, _ROUND),
        {
            "rlcanon": _ours(_TRPO, **_LONG),
            "rlcanon, through Gymnasium": _ours(_TRPO | GYMNASIUM, steps=20 * _ROUND),
            "sb3-contrib": _theirs("sb3_contrib"),
        },
    ),
    "ppo-hopper-speed": pace(
        *("ppo", "Hopper-v5", 8 * _ROUND, _ROUND),
        {
            "rlcanon": _ours(_PPO),
            "SBX": _theirs("sbx"),
            "Stable-Baselines3": _theirs("stable_baselines3"),
        },
    ),
    "trpo-hopper-speed": pace(
        *("trpo", "Hopper-v5", 8 * _ROUND, _ROUND),
        {"rlcanon": _ours(_TRPO), "sb3-contrib": _theirs("sb3_contrib")},
    ),
    "sac-small": _sac_speed(64, 64, 4000, threads=1),
    "sac-large": _sac_speed(256, 256, 2500, threads=2),
    "hopper": _each("Hopper-v5", 1_000_000, 10, ("ppo", "trpo")),
    "ppo-lunarlander": _each("LunarLander-v3", 1_000_000, 100, ["ppo"]),
    "sac-halfcheetah": score(
        *("sac", "HalfCheetah-v5", 100_000, 10),
        {"rlcanon": _ours({}), "SBX": _theirs("sbx", learning_starts=10_000)},
    ),
    "others-cartpole": _each("CartPole-v1", 300_000, 100, _OTHERS + _Q_LEARNERS),
    "others-mujoco": _each("InvertedPendulum-v5", 100_000, 20, ("a2c", *_OTHERS), **_FIVE_FORCES),
}
