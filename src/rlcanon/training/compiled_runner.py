"""Rounds on a compiled environment: the whole chunk is one program."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from rlcanon.core.compiling import Flat, compiled
from rlcanon.core.contracts import Policy
from rlcanon.core.records import Episodes
from rlcanon.training.agent import Agent
from rlcanon.training.collecting import Score
from rlcanon.training.compiled_collector import CompiledCollector, Fault
from rlcanon.training.interrupts import Interrupts
from rlcanon.training.runner import (
    Limits,
    Runner,
    RunState,
    current_policy,
    first_state,
    is_finite,
    round_keys,
)


class _Chunk(NamedTuple):
    rounds: Any
    state: RunState
    score: Score
    fault: Fault


class CompiledRunner(Runner):
    def __init__(self, agent: Agent, collector: CompiledCollector, interrupts: Interrupts) -> None:
        super().__init__(agent, interrupts)
        self._collector = jax.device_put(collector)

    def blank(self) -> RunState:
        return jax.eval_shape(first_state, self._agent, self._collector, np.zeros(2, np.uint32))

    def start(self, key: np.ndarray) -> None:
        # Compiling is most of a short run, so XLA works on one program while the next is traced.
        given = (self._agent, self._collector)
        with ThreadPoolExecutor(2) as compilers:
            if not self.agent.learner.on_host:  # the longest first
                blank = self.blank()
                compilers.submit(_rounds.lower(*given, self._chunk(blank), Limits(0, 0, 0)).compile)
                policy = current_policy.lower(self._agent, blank.agent._replace(source=()))
                compilers.submit(policy.compile)
            self.state = first_state(*given, key)

    def advance(self, limits: Limits, before: int) -> None:
        self.sound = False
        chunk = self._runnable(_rounds)(
            self._agent, self._collector, self._chunk(self.state), limits
        )
        self.state = chunk.state
        self.score = Score(*(np.asarray(total).item() for total in chunk.score))
        if chunk.fault.field:
            step, total, cadence = (
                int(chunk.fault.step),
                before + self.score.steps,
                self.agent.cadence,
            )
            if cadence.episodes:
                raise chunk.fault.error().at(f"at step {step:,} of an episode, by step {total:,}")
            raise chunk.fault.error().at(f"at step {max(total - cadence.size, 0) + step:,}")
        self._check_metrics(before)
        self.rounds, self.sound = self.rounds + int(chunk.rounds), True

    def play(self, policy: Policy, episodes: int, key: np.ndarray, allowance: int) -> Episodes:
        horizon = min(int(self._collector.horizon), allowance // episodes)
        collector = CompiledCollector(self._collector.env, self._collector.spec, horizon)
        played, fault = _play(collector, policy, np.arange(episodes, dtype=np.int32), key)
        if fault.field:
            raise fault.error().at(f"at step {int(fault.step):,} of an episode in evaluation")
        return played

    def _chunk(self, state: RunState) -> _Chunk:
        zero, score = np.int32(0), self.score
        score = Score(np.int32(score.steps), np.int32(score.episodes), np.float32(score.returns))
        return _Chunk(zero, state, score, Fault(zero, zero))


def _run_rounds(
    flat: Flat[Agent], collector: CompiledCollector, chunk: _Chunk, limits: Limits
) -> _Chunk:
    agent = flat.tree
    gather = _gather if agent.learner.on_host else type(collector).gather

    def goes_on(chunk: _Chunk) -> Array:
        healthy = (chunk.fault.field == 0) & is_finite(chunk.state.agent)
        return healthy & limits.allow(chunk.rounds, chunk.score)

    def one_round(chunk: _Chunk) -> _Chunk:
        state, world, key = chunk.state
        key, gather_key, learn_key = round_keys(key)
        policy = agent.explorer(state)
        world, experience, score, fault = gather(
            collector, agent.cadence, world, policy, gather_key
        )
        if not (agent.learner.on_host and fault.field):
            state = agent.learn(state, experience, learn_key)
        return _Chunk(chunk.rounds + 1, RunState(state, world, key), chunk.score.plus(score), fault)

    if not agent.learner.on_host:
        return jax.lax.while_loop(goes_on, one_round, chunk)
    while goes_on(chunk):
        chunk = one_round(chunk)
    return chunk


_rounds = compiled(_run_rounds, donate_argnums=2)
_gather = compiled(CompiledCollector.gather)
_play = compiled(CompiledCollector.play)
