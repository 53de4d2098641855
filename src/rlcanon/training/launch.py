"""Takes a run from an assembled agent to a finished folder."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import jax
import jax.numpy as jnp

from rlcanon.core import runs, trees
from rlcanon.core.actions import OPEN_REACH, Continuous
from rlcanon.core.compiling import size_in_bytes
from rlcanon.core.errors import UsageError, require_memory
from rlcanon.core.files import read_arrays
from rlcanon.core.startup import loading
from rlcanon.envs.several import Several
from rlcanon.envs.simulator import Simulator
from rlcanon.envs.task import Task
from rlcanon.policies import file as policy_file
from rlcanon.policies.trained import Origin, TrainedPolicy
from rlcanon.training.agent import Agent, Cadence
from rlcanon.training.album_runner import AlbumRunner
from rlcanon.training.async_runner import CompiledActors, HostActors
from rlcanon.training.compiled_collector import CompiledCollector
from rlcanon.training.compiled_runner import CompiledRunner
from rlcanon.training.display import Display
from rlcanon.training.host_collector import HostCollector
from rlcanon.training.host_runner import HostRunner
from rlcanon.training.interrupts import Interrupts
from rlcanon.training.loop import Report, Training
from rlcanon.training.plan import Plan, make_plan
from rlcanon.training.runner import Runner, RunState
from rlcanon.training.trials import CompiledTrials, HostTrials
from rlcanon.training.vine import CompiledVine, HostVine


@dataclass(frozen=True, repr=False)
class Run:
    """A finished run. `agent` and `state` are there for measuring what a policy file leaves out."""

    path: Path
    policy: TrainedPolicy  # the best evaluated one
    last_policy: TrainedPolicy
    score: float | None  # of `policy`, on episodes that did not choose it
    steps: int
    episodes: int
    seconds: float
    agent: Agent
    state: Any

    @property
    def model(self) -> str:
        return self.path.parent.name

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run(path={str(self.path)!r}, steps={self.steps}, score={self.score})"


def launch(
    agent: Agent,
    task: Task,
    origin: Origin,
    place: Callable[[], Path],
    write_config: Callable[[Path], None],
    display: Display,
    callback: Callable[[Report], object] | None,
    cluster: Any = None,
) -> Run:
    """`place` gives the run's folder, and is asked only once nothing is left to refuse."""
    with contextlib.ExitStack() as stack:
        plan, interrupts = make_plan(task, agent.cadence), Interrupts()
        runner, where = _runner(agent, task, plan, interrupts, stack)
        if cluster:
            from rlcanon.training.spread_runner import SpreadRunner

            runner = SpreadRunner(runner, task, plan.horizon, cluster)
            where = f"{cluster.seats} workers over Ray"
        blank = runner.blank()
        _check_memory(blank, runner, task, plan)
        policy_file.describe(template := jax.eval_shape(agent.policy, blank.agent))

        folder = place()
        stack.enter_context(_locked(folder))
        stack.enter_context(interrupts)
        training = Training(runner, task.settings, plan, origin, folder, display, callback)
        display.say(f"Training {origin.agent} on {origin.env} ({where}), in {folder}")
        copies = agent.cadence.copies * agent.cadence.actors
        display.say("\n".join([_statement(task, plan), *task.settings.remarks(copies)]))
        with loading():
            training.open()
        write_config(folder)
        if training.steps:
            display.say(f"Resuming from step {training.steps:,}.")
        training.fit()

        last, path = runner.policy(), folder / runs.BEST
        weights = trees.filled(template, read_arrays(path, policy_file.KIND), path)
        best = TrainedPolicy(weights, agent.spec, policy_file.read_origin(path))
        judged = training.judge(weights)

    from rlcanon.training import curve

    picture = curve.draw(folder, f"{origin.agent} on {origin.env}")
    if judged.score is not None:
        cut = f", cut at {judged.cut_at:,} steps" if judged.cut_at else ""
        display.say(
            f"The {'best' if agent.seeks_reward else 'last'} policy, from step "
            f"{best.origin.steps:,}, scores {judged.score:,.5g} on fresh episodes{cut}."
        )
    display.say(f"Learning curve: {picture}")
    final = TrainedPolicy(last, agent.spec, origin.at(training.steps))
    totals = (training.steps, training.episodes, training.progress.seconds)
    return Run(folder, best, final, judged.score, *totals, agent, runner.state.agent)


def _runner(
    agent: Agent, task: Task, plan: Plan, interrupts: Interrupts, stack: contextlib.ExitStack
) -> tuple[Runner, str]:
    cadence = agent.cadence
    actors = f", {cadence.actors} actors" if cadence.actors > 1 else ""
    compiled_kind, host_kind = _collectors(cadence)
    if not isinstance(task.env, Simulator):
        runner = CompiledActors if actors else CompiledRunner
        world = compiled_kind(task.env, task.spec, plan.horizon)
        return runner(agent, world, interrupts), "compiled" + actors
    if cadence.branches:
        task.env.mark()  # refuses, before the run has a folder, what cannot be rewound
    pool = stack.enter_context(contextlib.closing(task.pool(cadence.copies, cadence.actors)))
    where = "1 copy" if pool.size == 1 else f"{pool.size} copies"
    where += f" in {1 + pool.workers} processes" if pool.workers else ""
    games = task.env.env.games if isinstance(task.env.env, Several) else 1
    collectors = [
        host_kind(share, task.spec, plan.horizon, task.settings.seed + (actor << 32), games)
        for actor, share in enumerate(pool.shares())
    ]
    if actors:
        return HostActors(agent, collectors, interrupts), where + actors
    host = AlbumRunner if agent.source.apart else HostRunner
    return host(agent, collectors[0], interrupts), where


def _collectors(cadence: Cadence) -> tuple[type[CompiledCollector], type[HostCollector]]:
    if cadence.trials:
        return CompiledTrials, HostTrials
    return (CompiledVine, HostVine) if cadence.branches else (CompiledCollector, HostCollector)


def _check_memory(blank: RunState, runner: Runner, task: Task, plan: Plan) -> None:
    agent = runner.agent
    # Gradients, updates and the checkpoint being written each need a copy of the weights.
    networks = 3 * size_in_bytes((blank.agent.learner, blank.agent.shapers))
    require_memory("Training this network", networks, "Choose a smaller --network or --hidden.")
    replay = size_in_bytes(blank.agent.source)
    if runner.album:
        replay += runner.album.row_bytes * min(blank.agent.source.capacity, plan.steps)
    require_memory("The replay buffer", replay + networks, "Lower --replay-size.")
    if agent.cadence.episodes:
        slots = agent.cadence.copies if isinstance(task.env, Simulator) else agent.cadence.episodes
        memory = jax.eval_shape(lambda s: agent.explorer(s).start(jnp.arange(slots)), blank.agent)
        size = networks + 2 * size_in_bytes(memory)
        require_memory(f"Playing {slots:,} episodes at once", size, "Lower --population.")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise UsageError(f"Another process is training {folder}.") from None
    try:
        yield
    finally:
        lock.release()


def _statement(task: Task, plan: Plan) -> str:
    unit, amount = task.settings.budget
    training = f"{amount:,.12g} {unit.removeprefix('max_')}"
    if unit != "steps":
        training += f" (about {plan.steps:,} steps)"
    elif plan.steps != amount:
        training += f" (about {plan.steps:,}, since a round is never cut short)"
    lines = [
        f"Budget: {training} of training, and up to {plan.evaluations * plan.eval_steps:,} steps "
        "of evaluation."
    ]
    if unit == "minutes" and not isinstance(task.env, Simulator):
        lines = [f"Budget: {amount:,.12g} minutes, evaluations included."]  # the pace is unknown
    if not plan.learns:
        lines.append("This budget ends within the warm-up, so nothing will be learned.")
    if not plan.has_limit:
        lines.append(
            f"The environment declares no time limit, so an episode is cut at {plan.horizon:,} "
            "steps, and evaluations grow to hold two whole ones; --max-steps sets a limit."
        )
    if isinstance(task.spec.actions, Continuous) and task.spec.actions.is_open:
        lines.append(
            f"Unbounded actions are kept within {OPEN_REACH:g} of zero or of their other bound; "
            "give the space finite bounds to change that."
        )
    return "\n".join(lines)
