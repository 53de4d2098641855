"""Rounds on Gymnasium environments: Python steps them, and one call learns from each round."""

from collections.abc import Callable

import jax
import numpy as np
from jax import Array

from rlcanon.core.compiling import Flat, compiled
from rlcanon.core.contracts import Policy
from rlcanon.core.records import Episodes, Experience
from rlcanon.training.agent import Agent
from rlcanon.training.host_collector import HostCollector
from rlcanon.training.interrupts import Interrupts
from rlcanon.training.runner import Limits, Runner, RunState, first_state, is_finite, round_keys


class HostRunner(Runner):
    def __init__(self, agent: Agent, collector: HostCollector, interrupts: Interrupts) -> None:
        super().__init__(agent, interrupts)
        self._collector = collector

    @property
    def state(self) -> RunState:
        return self._flat.tree._replace(world=self._finished)

    @state.setter
    def state(self, state: RunState) -> None:
        self._flat, self._finished = Flat.of(state._replace(world=None)), np.array(state.world)

    def blank(self) -> RunState:
        return jax.eval_shape(first_state, self._agent, None, np.zeros(2, np.uint32))

    def start(self, key: np.ndarray) -> None:
        self.state = first_state(self._agent, None, key)

    def advance(self, limits: Limits, before: int) -> None:
        policy, key = self._runnable(_prepare)(self._agent, self._flat)
        cadence, first = self.agent.cadence, self.rounds
        while limits.allow(self.rounds - first, self.score):
            # A simulator may be slow or stuck, and gathering leaves the state alone.
            with self.interrupts.at_once():
                experience, score = self._collector.gather(
                    cadence, self._finished, policy, key, before + self.score.steps
                )
            self.sound = False
            policy, key, finite = self._learn(experience)
            self.score, self.rounds = self.score.plus(score), self.rounds + 1
            if not np.asarray(finite):
                self._check_metrics(before)
            self.sound = True

    def play(self, policy: Policy, episodes: int, key: np.ndarray, allowance: int) -> Episodes:
        # Training episodes may be under way on every copy but the first.
        all_fit = allowance >= episodes * self._collector.horizon
        copies = None if self.agent.cadence.episodes and all_fit else 1
        with self.interrupts.at_once():
            return self._collector.play(
                Flat.of(policy), range(episodes), key, "in evaluation", copies, allowance
            )

    def when_idle(self, errand: Callable[[], None]) -> None:
        def once() -> None:
            self._collector.when_idle = None
            with self.interrupts.at_once(False):
                errand()

        self._collector.when_idle = once
        if self._collector.idle:
            once()

    def _learn(self, experience: Experience) -> tuple[Flat[Policy], Array, Array]:
        """The next round's policy and key, and whether the metrics are still finite."""
        self._flat, policy, key, finite = self._runnable(_learn)(
            self._agent, self._flat, experience
        )
        return policy, key, finite


def prepare_round(agent: Flat[Agent], flat: Flat[RunState]) -> tuple[Flat[Policy], Array]:
    state = flat.tree
    return Flat.of(agent.tree.explorer(state.agent)), round_keys(state.key)[1]


def _learn_and_prepare(
    agent: Flat[Agent], flat: Flat[RunState], experience: Experience
) -> tuple[Flat[RunState], Flat[Policy], Array, Array]:
    key, _, learn_key = round_keys(flat.tree.key)
    learned = agent.tree.learn(flat.tree.agent, experience, learn_key)
    flat = Flat.of(RunState(learned, None, key))
    return flat, *prepare_round(agent, flat), is_finite(learned)


_prepare = compiled(prepare_round)
_learn = compiled(_learn_and_prepare, donate_argnums=1)
