"""Copies of a Gymnasium environment, in this process and in workers."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rlcanon.core.errors import UsageError
from rlcanon.core.worker import Worker, cores
from rlcanon.envs.simulator import Seen, Simulator

Maker = Callable[[int], Simulator]

# A worker pays once a step costs more than sending it, and the whole batch more than a round trip.
_WORTH_SENDING, _WORTH_A_TRIP = 30e-6, 500e-6
TIMING_STEPS = 8


class _Shard:
    def __init__(self, make: Maker, copies: range) -> None:
        self.simulators = {copy: make(copy) for copy in copies}

    def call(self, method: str, arguments: dict[int, Any]) -> dict[int, Seen]:
        simulators = self.simulators
        return {copy: getattr(simulators[copy], method)(each) for copy, each in arguments.items()}

    def close(self) -> None:
        for simulator in self.simulators.values():
            simulator.close()


class Pool:
    """Copy 0 is `first`, stays here and is the caller's to close.

    Where a copy runs never changes what it returns.
    """

    def __init__(self, first: Simulator, make: Maker, size: int, workers: int | None) -> None:
        self.size = size
        self._local = _Shard(lambda _: first, range(1))
        self._workers: list[Worker] = []
        self._shards = 1 + min(size - 1, _advised(first, size) if workers is None else workers)
        try:
            # A factory that cannot travel is an error only if workers were asked for.
            with contextlib.suppress(*([UsageError] if workers is None else [])):
                for shard in range(1, self._shards):
                    copies = range(shard, size, self._shards)
                    self._workers.append(Worker(functools.partial(_Shard, make, copies)))
            self._shards = 1 + len(self._workers)
            self._local.simulators |= _Shard(make, range(size)[:: self._shards][1:]).simulators
            envs = [getattr(s.env, "unwrapped", s.env) for s in self._local.simulators.values()]
            if len(set(map(id, envs))) < len(envs):
                raise UsageError("Each copy needs an environment of its own, and one was reused.")
            for worker in self._workers:
                worker.receive()
        except BaseException:
            self.close()
            raise

    @property
    def workers(self) -> int:
        return len(self._workers)

    def reset(self, seeds: dict[int, int]) -> dict[int, Seen]:
        return self._call("reset", seeds)

    def step(self, actions: dict[int, np.ndarray]) -> dict[int, Seen]:
        return self._call("step", actions)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        del self._local.simulators[0]
        self._local.close()

    def _call(self, method: str, arguments: dict[int, Any]) -> dict[int, Seen]:
        if not self._workers:
            return self._local.call(method, arguments)
        own, *shares = (
            {copy: each for copy, each in arguments.items() if copy % self._shards == shard}
            for shard in range(self._shards)
        )
        busy = [pair for pair in zip(self._workers, shares, strict=True) if pair[1]]
        for worker, share in busy:
            worker.send("call", method, share)
        seen = self._local.call(method, own)
        for worker, _ in busy:
            seen |= worker.receive()
        return seen


def _advised(simulator: Simulator, size: int) -> int:
    cost = simulator.probe(TIMING_STEPS)[0] if size > 1 else 0
    return cores() - 1 if cost > _WORTH_SENDING and cost * size > _WORTH_A_TRIP else 0
