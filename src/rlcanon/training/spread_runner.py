"""Rounds of whole episodes, which replicas of the agent play on a cluster.

Each replica makes the same updates from the same keys, so it knows every member of a population
(Salimans and others, 2017). A round sends only each episode's return, its length, and the one
observation that the normaliser takes from it. Weights travel only to a new replica.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rlcanon.core.cluster import TRIES, Cluster
from rlcanon.core.compiling import Flat, compiled, prepare_jax
from rlcanon.core.contracts import Policy
from rlcanon.core.errors import RunFailed
from rlcanon.core.records import Episodes
from rlcanon.envs.choice import register
from rlcanon.envs.simulator import Simulator
from rlcanon.envs.task import Task, open_task
from rlcanon.training.agent import Agent
from rlcanon.training.collecting import Score
from rlcanon.training.compiled_collector import CompiledCollector
from rlcanon.training.host_collector import HostCollector
from rlcanon.training.runner import Limits, Runner, RunState, first_state, round_keys


class SpreadRunner(Runner):
    """`local` gives the first state, and evaluates."""

    def __init__(self, local: Runner, task: Task, horizon: int, cluster: Cluster) -> None:
        super().__init__(local.agent, local.interrupts)
        self._local, self._cluster = local, cluster
        self._replica = functools.partial(
            Replica, local.agent, task.choice, task.choice.portable().env, task.settings, horizon
        )
        self._shares = np.array_split(np.arange(local.agent.cadence.episodes), cluster.seats)
        self._replicas: list[Any] = [None] * cluster.seats
        self._latest: Episodes | None = None  # which the replicas have not yet learned from

    def blank(self) -> RunState:
        return self._local.blank()

    def start(self, key: np.ndarray) -> None:
        self._local.start(key)
        self.state = self._local.state

    def play(self, policy: Policy, episodes: int, key: np.ndarray, allowance: int) -> Episodes:
        return self._local.play(policy, episodes, key, allowance)

    def advance(self, limits: Limits, before: int) -> None:
        first = self.rounds
        while limits.allow(self.rounds - first, self.score):
            with self.interrupts.at_once():
                played = self._gather()
            self.sound, self._latest = False, played
            self.state = _after(self._agent, self.state, played)
            score = Score(
                int(played.lengths.sum()), len(played.lengths), float(played.returns.sum())
            )
            self.score, self.rounds = self.score.plus(score), self.rounds + 1
            self._check_metrics(before)
            self.sound = True

    def _gather(self) -> Episodes:
        answers: dict[int, Episodes] = {}
        for _ in range(TRIES):
            waiting = [at for at in range(len(self._shares)) if at not in answers]
            news = [None if self._replicas[at] is None else self._latest for at in waiting]
            for at in waiting:
                if self._replicas[at] is None:
                    given = (
                        jax.device_get(jax.tree.leaves(self.state._replace(world=None))),
                        self._shares[at],
                    )
                    self._replicas[at] = self._cluster.resident(
                        functools.partial(self._replica, *given)
                    )
            heard = self._cluster.call([self._replicas[at] for at in waiting], news)
            for at, answer in zip(waiting, heard, strict=True):
                if answer is None:
                    self._replicas[at] = None
                else:
                    answers[at] = answer
            if len(answers) == len(self._shares):
                return jax.tree.map(
                    lambda *each: np.concatenate(each), *map(answers.get, sorted(answers))
                )
        raise RunFailed(f"A worker was lost {TRIES} times in one generation.")


class Replica:
    def __init__(
        self,
        agent: Agent,
        choice: Any,
        registered: Any,
        settings: Any,
        horizon: int,
        arrays: list[Any],
        slots: Any,
    ) -> None:
        prepare_jax()
        self._agent, self._slots = Flat.of(agent), slots.astype(np.int32)
        # The structure of a state does not survive pickling.
        blank = jax.eval_shape(first_state, self._agent, None, np.zeros(2, np.uint32))
        self._state = jax.tree.unflatten(jax.tree.structure(blank._replace(world=None)), arrays)
        self._starts = self._slots % agent.cadence.starts
        register(registered)
        task = open_task(choice, settings)
        self._collector: Any
        if isinstance(task.env, Simulator):
            pool = task.pool(min(agent.cadence.copies, len(slots)), workers=0)
            self._collector = HostCollector(pool, task.spec, horizon, settings.seed)
        else:
            self._collector = CompiledCollector(task.env, task.spec, horizon)

    def __call__(self, latest: Episodes | None) -> Episodes:
        if latest is not None:
            self._state = _after(self._agent, self._state, latest)
        policy, key = _runnable(self._agent, _explorer)(self._agent, self._state)
        if isinstance(self._collector, HostCollector):
            given = Flat.of(policy), self._starts.tolist(), key, "on the cluster"
            return self._collector.play(*given, first_slot=int(self._slots[0]))
        played, fault = _play(self._collector, policy, self._starts, key, self._slots)
        if fault.field:
            raise fault.error().at(f"at step {int(fault.step):,} of an episode on the cluster")
        return jax.device_get(played)


def _after(agent: Flat[Agent], state: RunState, played: Episodes) -> RunState:
    return _runnable(agent, _learn)(agent, state, played)


def _runnable(agent: Flat[Agent], program: Any) -> Callable[..., Any]:
    return program.__wrapped__ if agent.tree.learner.on_host else program


@compiled
def _learn(agent: Flat[Agent], state: RunState, played: Episodes) -> RunState:
    key, _, learn_key = round_keys(state.key)
    return RunState(agent.tree.learn(state.agent, played, learn_key), state.world, key)


@compiled
def _explorer(agent: Flat[Agent], state: RunState) -> tuple[Policy, Any]:
    return agent.tree.explorer(state.agent), round_keys(state.key)[1]


_play = compiled(CompiledCollector.play)
