"""Runs rounds, all in one compiled loop where the environment and the learner allow it."""

import abc
import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core import keys
from rlcanon.core.compiling import RUN_ONCE, Flat, compiled
from rlcanon.core.contracts import Policy
from rlcanon.core.errors import BadValue
from rlcanon.core.records import Episodes, Experience
from rlcanon.training.agent import Agent, AgentState
from rlcanon.training.collecting import Score
from rlcanon.training.compiled_collector import CompiledCollector, Fault
from rlcanon.training.host_collector import HostCollector
from rlcanon.training.interrupts import Interrupts


class RunState(NamedTuple):
    agent: AgentState
    world: Any  # a compiled environment's copies, or a count of each simulator's episodes
    key: Array


class Limits(NamedTuple):
    """A chunk ends with the round in which its rounds, or the score, reach one of these."""

    rounds: Any
    steps: Any
    episodes: Any

    def allow(self, rounds: Any, score: Score) -> Any:
        return (
            (rounds < self.rounds) & (score.steps < self.steps) & (score.episodes < self.episodes)
        )


class Runner(abc.ABC):
    """Holds the run's state. `sound` is false while that state must not be saved."""

    state: RunState

    def __init__(self, agent: Agent, interrupts: Interrupts) -> None:
        self.agent, self.interrupts = agent, interrupts
        self.score, self.rounds, self.sound = Score(), 0, True
        self._agent = Flat.of(jax.device_put(agent))

    @abc.abstractmethod
    def blank(self) -> RunState:
        """The shapes of the state, with nothing allocated."""

    @abc.abstractmethod
    def start(self, key: np.ndarray) -> None: ...

    @abc.abstractmethod
    def advance(self, limits: Limits, before: int) -> None:
        """Runs a chunk. `before` steps came ahead of those in `score`."""

    @abc.abstractmethod
    def play(self, policy: Policy, episodes: int, key: np.ndarray, allowance: float) -> Episodes:
        """Evaluates, and leaves training as it was."""

    def when_idle(self, errand: Callable[[], None]) -> None:
        """Runs the errand as soon as the environment is free for it."""
        errand()

    def finish(self) -> None:  # noqa: B027
        """Frees the environment for good."""

    def restore(self, state: RunState) -> None:
        self.state = jax.device_put(state)

    def policy(self) -> Policy:
        return _policy(self._agent, self.state.agent._replace(source=()))

    def take_metrics(self) -> dict[str, float]:
        """Their means since the last call."""
        agent = self.state.agent
        updates = int(agent.updates)
        means = {name: float(sum) / updates for name, sum in agent.metrics.items() if updates}
        zeros = dict.fromkeys(agent.metrics, np.float32(0))
        self.state = self.state._replace(agent=agent._replace(metrics=zeros, updates=np.int32(0)))
        return means

    def _check_metrics(self, before: int) -> None:
        for name, total in self.state.agent.metrics.items():
            if not math.isfinite(total):
                self.sound = False
                raise BadValue(
                    f"Training has diverged: {name} is {total} at step "
                    f"{before + self.score.steps:,}. A lower --learning-rate may help."
                )


class CompiledRunner(Runner):
    def __init__(self, agent: Agent, collector: CompiledCollector, interrupts: Interrupts) -> None:
        super().__init__(agent, interrupts)
        self._collector = jax.device_put(collector)

    def blank(self) -> RunState:
        return jax.eval_shape(_start, self._agent, self._collector, np.zeros(2, np.uint32))

    def start(self, key: np.ndarray) -> None:
        self.state = _start(self._agent, self._collector, key)

    def advance(self, limits: Limits, before: int) -> None:
        self.sound = False
        chunk = _Chunk(0, self.state, self.score, Fault())
        if self.agent.learner.on_host:
            chunk = self._rounds_through_host(chunk, limits)
        else:
            chunk = _rounds(self._agent, self._collector, chunk, limits)
        self.state = chunk.state
        self.score = Score(*(np.asarray(total).item() for total in chunk.score))
        if fault := int(chunk.fault.field):
            step, total = int(chunk.fault.step), before + self.score.steps
            cadence = self.agent.cadence
            if cadence.episodes:
                raise Fault(fault).error().at(f"at step {step:,} of an episode, by step {total:,}")
            raise (
                Fault(fault)
                .error()
                .at(f"at step {total - cadence.steps * cadence.copies + step:,}")
            )
        self._check_metrics(before)
        self.rounds, self.sound = self.rounds + int(chunk.rounds), True

    def play(self, policy: Policy, episodes: int, key: np.ndarray, allowance: float) -> Episodes:
        horizon = int(min(int(self._collector.horizon), allowance / episodes))
        collector = CompiledCollector(self._collector.env, self._collector.spec, horizon)
        played, fault = _play(collector, policy, np.arange(episodes, dtype=np.int32), key)
        if field := int(fault.field):
            raise Fault(field).error().at(f"at step {int(fault.step):,} of an evaluation episode")
        return played

    def _rounds_through_host(self, chunk: "_Chunk", limits: Limits) -> "_Chunk":
        while limits.allow(chunk.rounds, chunk.score) and not chunk.fault.field:
            chunk, experience, key = jax.device_get(_gather(self._agent, self._collector, chunk))
            if not chunk.fault.field:
                agent = _learn_on_host(self.agent, chunk.state.agent, experience, key)
                chunk = chunk._replace(state=chunk.state._replace(agent=agent))
        return chunk


class HostRunner(Runner):
    def __init__(self, agent: Agent, collector: HostCollector, interrupts: Interrupts) -> None:
        super().__init__(agent, interrupts)
        self._collector = collector

    @property  # type: ignore[override]
    def state(self) -> RunState:
        return self._flat.tree._replace(world=self._finished)

    @state.setter
    def state(self, state: RunState) -> None:
        self._flat, self._finished = Flat.of(state._replace(world=None)), np.array(state.world)

    def blank(self) -> RunState:
        shapes = jax.eval_shape(_start, self._agent, None, np.zeros(2, np.uint32))
        return shapes._replace(world=np.zeros(self.agent.cadence.copies, np.int32))

    def start(self, key: np.ndarray) -> None:
        world = np.zeros(self.agent.cadence.copies, np.int32)
        self.state = _start(self._agent, None, key)._replace(world=world)

    def advance(self, limits: Limits, before: int) -> None:
        policy, key = _prepare(self._agent, self._flat)
        cadence, first = self.agent.cadence, self.rounds
        while limits.allow(self.rounds - first, self.score):
            # A simulator may be slow or stuck, and gathering leaves the state alone.
            with self._interruptible():
                experience, score = self._collector.gather(
                    cadence, self._finished, policy, key, before + self.score.steps
                )
            self.sound = False
            if self.agent.learner.on_host:
                policy, key, finite = self._learn_on_host(experience)
            else:
                self._flat, policy, key, finite = _learn(self._agent, self._flat, experience)
            self.score, self.rounds = self.score.plus(score), self.rounds + 1
            if not np.asarray(finite):
                self._check_metrics(before)
            self.sound = True

    def play(self, policy: Policy, episodes: int, key: np.ndarray, allowance: float) -> Episodes:
        # Training episodes may be under way on every copy but the first.
        all_fit = allowance >= episodes * self._collector.horizon
        copies = None if self.agent.cadence.episodes and all_fit else 1
        with self._interruptible():
            return self._collector.play(
                Flat.of(policy), range(episodes), key, "in evaluation", copies, allowance
            )

    def when_idle(self, errand: Callable[[], None]) -> None:
        def once() -> None:
            self._collector.when_idle = None
            with self._interruptible(False):
                errand()

        self._collector.when_idle = once
        if self._collector.idle:
            once()

    def finish(self) -> None:
        self._collector.abandon_episodes()

    def _learn_on_host(self, experience: Experience) -> tuple[Flat[Policy], Array, bool]:
        state = self.state
        key, _, learn_key = _split(state.key)
        agent = _learn_on_host(self.agent, state.agent, experience, learn_key)
        self.state = state._replace(agent=agent, key=key)
        return *_prepare(self._agent, self._flat), False

    @contextlib.contextmanager
    def _interruptible(self, immediate: bool = True) -> Iterator[None]:
        previous, self.interrupts.immediate = self.interrupts.immediate, immediate
        try:
            self.interrupts.check()
            yield
        finally:
            self.interrupts.immediate = previous


class _Chunk(NamedTuple):
    rounds: Any
    state: RunState
    score: Score
    fault: Fault


def _keys(key: Array) -> tuple[Array, ...]:
    """The next round's key, and this round's for gathering and for learning."""
    return keys.following(key), keys.child(key, 0), keys.child(key, 1)


def _finite(state: AgentState) -> Array:
    return jnp.isfinite(jnp.array([0.0, *state.metrics.values()])).all()


def _starting(agent: Flat[Agent], collector: CompiledCollector | None, key: Array) -> RunState:
    key, world_key, agent_key = _keys(key)
    state = agent.tree.init(agent_key)
    world = collector and collector.init(agent.tree.cadence, agent.tree.explorer(state), world_key)
    return RunState(state, world, key)


def _gathering(
    flat: Flat[Agent], collector: CompiledCollector, chunk: _Chunk
) -> tuple[_Chunk, Experience, Array]:
    agent, state = flat.tree, chunk.state
    key, gather_key, learn_key = _keys(state.key)
    policy = agent.explorer(state.agent)
    world, experience, score, fault = collector.gather(
        agent.cadence, state.world, policy, gather_key
    )
    state = RunState(state.agent, world, key)
    return _Chunk(chunk.rounds + 1, state, chunk.score.plus(score), fault), experience, learn_key


def _running(
    agent: Flat[Agent], collector: CompiledCollector, chunk: _Chunk, limits: Limits
) -> _Chunk:
    def goes_on(chunk: _Chunk) -> Array:
        healthy = (chunk.fault.field == 0) & _finite(chunk.state.agent)
        return healthy & limits.allow(chunk.rounds, chunk.score)

    def round(chunk: _Chunk) -> _Chunk:
        chunk, experience, key = _gathering(agent, collector, chunk)
        learned = agent.tree.learn(chunk.state.agent, experience, key)
        return chunk._replace(state=chunk.state._replace(agent=learned))

    return jax.lax.while_loop(goes_on, round, chunk)


def _preparing(agent: Flat[Agent], state: Flat[RunState]) -> tuple[Flat[Policy], Array]:
    return Flat.of(agent.tree.explorer(state.tree.agent)), _keys(state.tree.key)[1]


def _learning(agent: Flat[Agent], flat: Flat[RunState], experience: Experience) -> Any:
    """Ends one round and prepares the next, in a single call."""
    key, _, learn_key = _keys(flat.tree.key)
    learned = agent.tree.learn(flat.tree.agent, experience, learn_key)
    flat = Flat.of(RunState(learned, None, key))
    return flat, *_preparing(agent, flat), _finite(learned)


def _learn_on_host(agent: Agent, state: AgentState, experience: Any, key: Array) -> AgentState:
    clock = agent.clock(state)
    state, experience = _remember(agent, state, experience, key)
    for turn in range(0 if clock.warming_up else agent.cadence.updates):
        batch, update_key = _draw(agent, state, experience, key, turn)
        state = agent.update(jax.device_get(state), jax.device_get(batch), clock, update_key)
    return state


_start = compiled(_starting, compiler_options=RUN_ONCE)
_rounds = compiled(_running, donate_argnums=2)
_split = compiled(_keys)
_gather = compiled(_gathering)
_play = compiled(CompiledCollector.play)
_prepare = compiled(_preparing)
_learn = compiled(_learning, donate_argnums=1)
_remember = compiled(Agent.remember)
_draw = compiled(Agent.draw)
_policy = compiled(lambda agent, state: agent.tree.policy(state))
