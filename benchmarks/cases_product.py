"""Every agent, on tasks that it was not tuned for, small and large."""

from pathlib import Path

from kinds import Case

from rlcanon import agents
from rlcanon.agents import config

_TASKS = Path(__file__).with_name("tasks.py").resolve()
# These need more of a task than a kind of action. They reach Gymnasium through our adapter.
_PARTICULAR = {
    "darqn": "rlcanon/Crossing-v0",
    "action-conditional": "rlcanon/Forage-v0",
    "gail": "Pendulum-v1",
    "bc": "Pendulum-v1",
    "actor-mimic": "rlcanon/Catch-v0",
    "e2c": "rlcanon/PixelPendulum-v0",
    "ddm": "rlcanon/PixelPendulum-v0",
    "gps": "rlcanon/CameraReacher-v0",
    "interactive-control": "rlcanon/Flyer-v0",
    "afterstate-td": "rlcanon/2048-v0",
    "mazebase": "rlcanon/TwoVsTwo-v0",
    "slate": "rlcanon/Recommender-v0",
}
_FIXED_LAYERS = {"mfec": "table_size", "ddm": "horizon"}  # what grows in their place
_BRIEF = {"warmup_steps": 200, "replay_size": 20_000, "pretraining_rounds": 0}


def _row(agent, compiled, wide=False, side=0, **changes):
    recipe = agents.find(agent)
    given = {"env": _PARTICULAR.get(agent), "compile_env": compiled}
    if agent not in _PARTICULAR:
        given = {"env": f"{_TASKS}:{'Drift' if compiled else 'GymnasiumDrift'}", "max_steps": 100}
        given["env_args"] = [f"discrete={'continuous' not in recipe.actions}", f"side={side}"]
    usual = config.resolve({"agent": agent, "env": given["env"]}, {}, pixels=bool(side)).settings
    given |= {name: value for name, value in _BRIEF.items() if hasattr(usual, name)}
    if wide and agent in _FIXED_LAYERS:
        given[_FIXED_LAYERS[agent]] = 10 * getattr(usual, _FIXED_LAYERS[agent])
    elif wide:
        given["hidden"] = [10 * width for width in usual.hidden]
    plays = compiled and not (wide or side or changes)
    return "rlcanon:product", {"agent": agent, "given": given | changes, "plays": plays}


def _both(label, *given, **more):
    return {
        f"{label}, {kind}": _row(*given, kind == "compiled", **more)
        for kind in ("compiled", "Gymnasium")
    }


_EVERY = {}
for agent in agents.AGENTS:
    _EVERY |= _both(agent, agent) | _both(f"{agent}, wide", agent, wide=True)

_GROWING = {
    **_both("td3, replay of 20,000", "td3", warmup_steps=20_000),
    **_both("td3, replay of 200,000", "td3", warmup_steps=200_000, replay_size=200_000),
    **_both("ppo, 8 copies", "ppo", num_envs=8),
    **_both("ppo, 80 copies", "ppo", num_envs=80),
    **_both("es, 100 members", "es", population=100),
    **_both("es, 1,000 members", "es", population=1000),
    **_both("dqn, 40x40", "dqn", side=40),
    **_both("dqn, 126x126", "dqn", side=126),
}

CASES = {
    "product": Case({}, _EVERY, seeds=range(1), one_core=True),
    "product-growth": Case({}, _GROWING, seeds=range(1), one_core=True),
    "answers": Case({}, {"rlcanon": ("rlcanon:answers", {})}, seeds=range(5)),
}
