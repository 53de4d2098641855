"""Model-free episodic control (Blundell and others, 2016)."""

from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from rlcanon.core.actions import Choices
from rlcanon.core.contracts import Learner, Policy
from rlcanon.core.features import Inputs
from rlcanon.core.records import Clock, Metrics, Step
from rlcanon.learners.episodic.embedding import Autoencoding, Standardising
from rlcanon.learners.episodic.memory import Memory, Writer
from rlcanon.networks.blueprint import Blueprint
from rlcanon.policies.episodic import Cue, Embedder, Episodic, Venturing
from rlcanon.policies.exploring import EpsilonGreedy


class Trace(NamedTuple):
    """Steps that wait for their episode's end, oldest first."""

    key: Any
    fingerprint: Any
    action: Any
    reward: Any


class MFECState(NamedTuple):
    embedder: Embedder
    fitting: Any
    memory: Memory
    traces: tuple[Trace, ...]  # one for each copy of the environment


class MFEC(Learner):
    """With several choices in one action, each value of each choice has a table."""

    metrics: ClassVar[tuple[str, ...]] = ("entries", "exact_matches", "embedding_loss")
    on_host: ClassVar[bool] = True

    inputs: Inputs = eqx.field(static=True)
    actions: Choices = eqx.field(static=True)
    network: Blueprint = eqx.field(static=True)
    copies: int = eqx.field(static=True)
    neighbours: int = eqx.field(static=True)
    fitter: Autoencoding | Standardising
    fitting_rounds: int
    table_size: int
    discount: float
    epsilon: float

    def init(self, key: Array) -> MFECState:
        embedder = Embedder.new(self.network, self.inputs, self.actions.outputs, key)
        cue, action = embedder(self.inputs.zeros(1)), jnp.zeros((0, self.actions.size), jnp.int32)
        trace = Trace(cue.key[:0], cue.fingerprint[:0], action, jnp.zeros(0, jnp.float32))
        memory = Memory.empty(cue.key.shape[1])
        return MFECState(embedder, self.fitter.init(embedder, key), memory, (trace,) * self.copies)

    def policy(self, state: MFECState) -> Policy:
        tables = state.memory.tables  # whose keys the next write changes in place
        return self._recalling(state, tables._replace(keys=jnp.copy(tables.keys)))

    def explorer(self, state: MFECState, clock: Clock) -> Policy:
        """While the tables are empty all actions tie, so the warm-up's play is random."""
        venturing = Venturing(self._recalling(state, state.memory.tables))
        return EpsilonGreedy(venturing, jnp.asarray(self.epsilon), 1, self.actions)

    def update(
        self, state: MFECState, batch: Step, clock: Clock, key: Array
    ) -> tuple[MFECState, Metrics]:
        turn, last, loss = int(clock.round), int(self.fitting_rounds) - 1, 0.0
        if turn <= last:
            given = state.embedder, state.fitting, batch, turn, key
            embedder, fitting, loss = self.fitter.update(*given)
            state = state._replace(embedder=embedder, fitting=fitting)
            if turn == last:
                state = state._replace(fitting=self.fitter.finish(state.fitting))
        else:
            state = self.remember(state, batch)
        entries, exact = np.asarray(state.memory.tables.filled), np.asarray(batch.extras[1])
        figures = np.array([entries.sum(), exact.mean(), loss], np.float32)
        return state, dict(zip(self.metrics, figures, strict=True))

    def remember(self, state: MFECState, batch: Step) -> MFECState:
        """Writes the return of each step, for each episode that has ended."""
        traces, ended = episodes(state.traces, batch)
        if not ended:
            return state._replace(traces=traces)
        writer = Writer(state.memory, int(self.table_size))
        for trace, terminated in ended:
            gains = returns(trace.reward, float(self.discount), terminated)
            for step in reversed(range(len(gains))):
                for table in trace.action[step] + self.actions.offsets:
                    writer.write(Cue(trace.key[step], trace.fingerprint[step]), table, gains[step])
        return state._replace(memory=writer.finish(), traces=traces)

    def _recalling(self, state: MFECState, tables: Any) -> Episodic:
        return Episodic(state.embedder, tables, self.network, self.actions, self.neighbours)


def returns(rewards: np.ndarray, discount: float, terminated: bool) -> np.ndarray:
    """R_t = r_t + discount R_{t+1}.

    A table never takes back a value that was too high, so after a time limit the episode's
    worst reward is taken to go on for ever. Without a discount, the limit is the end.
    """
    later = 0.0 if terminated or discount == 1 else float(rewards.min()) / (1 - discount)
    gains = np.empty(len(rewards), np.float32)
    for step in reversed(range(len(rewards))):
        gains[step] = later = float(rewards[step]) + discount * later
    return gains


def episodes(
    traces: tuple[Trace, ...], batch: Step
) -> tuple[tuple[Trace, ...], list[tuple[Trace, bool]]]:
    """Adds a round to the traces, and takes out each ended episode with whether it terminated."""
    steps = Trace(*map(np.asarray, (*batch.extras[0], batch.action, batch.reward)))
    terminated, truncated, time = map(
        np.asarray, (batch.terminated, batch.truncated, batch.obs.time)
    )
    waiting, ended = [], []
    for copy, earlier in enumerate(traces):
        pairs = zip(earlier, steps, strict=True)
        whole = Trace(*(np.concatenate([old, new[:, copy]]) for old, new in pairs))
        before, start = len(earlier.reward), 0
        # A resumed simulator starts afresh, which cuts the episode that was under way.
        ends = [(before, False)] if before and time[0, copy] == 0 else []
        for step in np.flatnonzero(terminated[:, copy] | truncated[:, copy]).tolist():
            ends.append((before + step + 1, bool(terminated[step, copy])))
        for end, for_good in ends:
            ended.append((Trace(*(rows[start:end] for rows in whole)), for_good))
            start = end
        waiting.append(Trace(*(rows[start:] for rows in whole)))
    return tuple(waiting), ended
