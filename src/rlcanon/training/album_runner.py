"""Rounds whose replay keeps its pictures on the host, which must hand over each batch."""

from typing import Any

import numpy as np
from jax import Array

from rlcanon.core.compiling import Flat, compiled
from rlcanon.core.contracts import Policy
from rlcanon.core.records import Clock, Step
from rlcanon.replay.album import Album
from rlcanon.training.agent import Agent
from rlcanon.training.host_collector import HostCollector
from rlcanon.training.host_runner import HostRunner, prepare_round
from rlcanon.training.interrupts import Interrupts
from rlcanon.training.runner import RunState, is_finite, round_keys


class AlbumRunner(HostRunner):
    album: Album

    def __init__(self, agent: Agent, collector: HostCollector, interrupts: Interrupts) -> None:
        super().__init__(agent, collector, interrupts)
        capacity = self.blank().agent.source.capacity
        self.album = Album(agent.spec.observations, agent.source.apart, capacity)

    def _learn(self, experience: Any) -> tuple[Flat[Policy], Array, Array]:
        self._flat, row, clock, key, batch = _remember(self._agent, self._flat, experience)
        self.album.add(experience, int(row))
        for turn in range(0 if clock.warming_up else self.agent.cadence.updates):
            given = self.album.fill(batch), clock, key, np.int32(turn)
            self._flat, batch = _update(self._agent, self._flat, *given)
        return _prepare(self._agent, self._flat)


def _remember_and_draw(flat: Flat[Agent], state: Flat[RunState], steps: Step) -> tuple[Any, ...]:
    agent, before = flat.tree, state.tree.agent
    later, _, key = round_keys(state.tree.key)
    after = agent.remember(before, steps, key)[0]
    batch = agent.draw(after, steps, key, 0)
    return (
        Flat.of(RunState(after, None, later)),
        before.source.cursor,
        agent.clock(before),
        key,
        batch,
    )


def _update_and_draw(
    flat: Flat[Agent], state: Flat[RunState], batch: Step, clock: Clock, key: Array, turn: Any
) -> tuple[Flat[RunState], Any]:
    agent = flat.tree
    after = agent.update(state.tree.agent, batch, clock, key, turn)
    return Flat.of(state.tree._replace(agent=after)), agent.draw(after, batch, key, turn + 1)


def _prepare_and_check(flat: Flat[Agent], state: Flat[RunState]) -> tuple[Any, ...]:
    return *prepare_round(flat, state), is_finite(state.tree.agent)


_remember = compiled(_remember_and_draw, donate_argnums=1)
_update = compiled(_update_and_draw, donate_argnums=1)
_prepare = compiled(_prepare_and_check)
