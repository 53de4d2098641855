"""What a benchmark is made of."""

from dataclasses import dataclass, field

GYMNASIUM = {"compile_env": False}


@dataclass(frozen=True)
class Case:
    job: dict
    rows: dict  # label: (contender, what differs in its job)
    seeds: range = range(3)
    one_core: bool = False  # runs one to a core, side by side
    on_gpu: bool = False
    warm: set = field(default_factory=set)  # labels that keep their compilation cache


def score(agent, env, steps, episodes, rows):
    job = {"agent": agent, "env": env, "measure": "score", "steps": steps, "episodes": episodes}
    job |= {"settings": {}, "threads": 1, "copies": 1}
    return Case(job, rows, seeds=range(5), one_core=True)


def pace(agent, env, steps, settled, rows, threads=1, copies=1):
    job = {"agent": agent, "env": env, "measure": "pace", "steps": steps, "settled": settled}
    return Case(job | {"threads": threads, "copies": copies}, rows)
