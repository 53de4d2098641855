"""Processes that run whole jobs, one each at a time. `core/cluster.py` has the same over Ray."""

import abc
import contextlib
import gc
import itertools
import queue
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cloudpickle

from rlcanon.core.settings import number
from rlcanon.core.worker import Worker, cores

_JOBS_KEPT = 25  # every compiled kernel maps memory, and Linux allows a process 65,530 maps
_jobs = itertools.count(1)


class Crew(abc.ABC):
    size: int

    @abc.abstractmethod
    def run(self, work: Callable[..., Any], *folders: Path) -> Any:
        """`work(*folders)`, which may write in the first folder. Several threads may call this."""

    @abc.abstractmethod
    def stop(self) -> None:
        """Ends the jobs that are under way."""

    @abc.abstractmethod
    def close(self) -> None: ...

    @contextlib.contextmanager
    def threads(self) -> Iterator[ThreadPoolExecutor]:
        """One to wait for each job. Leaving early stops the jobs."""
        pool = ThreadPoolExecutor(self.size)
        with _terminated_as_interrupted(), pool:
            try:
                yield pool
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.stop()
                raise


@contextlib.contextmanager
def _terminated_as_interrupted() -> Iterator[None]:
    """Otherwise SIGTERM would end this process alone, and leave its workers training."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, previous)
        yield


class LocalCrew(Crew):
    def __init__(self, size: int) -> None:
        self.size, self._stopped = size, False
        self._variables = worker_variables(max(1, cores() // size))
        self._all: list[Worker] = []
        self._free: queue.Queue[tuple[Worker, bool]] = queue.Queue()
        for _ in range(size):
            self._hire()

    def run(self, work: Callable[..., Any], *folders: Path) -> Any:
        worker, is_new = self._free.get()
        try:
            if is_new:
                worker.receive()
            worker.send("run", cloudpickle.dumps((work, folders)))
            return worker.receive()
        finally:
            if worker.is_alive or self._stopped:
                self._free.put((worker, False))
            else:
                self._hire()

    def stop(self) -> None:
        self._stopped = True
        for worker in self._all:
            worker.terminate()  # a run saves itself on SIGTERM

    def close(self) -> None:
        self.stop()
        for worker in self._all:
            worker.close()

    def _hire(self) -> None:
        self._all.append(worker := Worker(_Bench, self._variables))
        self._free.put((worker, True))


class _Bench:
    """What a worker process serves."""

    def __init__(self) -> None:
        import jax  # noqa: F401  (while the parent is still preparing the jobs)

    def run(self, pickled: bytes) -> Any:
        work, folders = cloudpickle.loads(pickled)
        return perform(work, folders)


def perform(work: Callable[..., Any], folders: Sequence[Path]) -> Any:
    import jax

    if next(_jobs) % _JOBS_KEPT == 0:
        jax.clear_caches()
        gc.collect()
    return work(*folders)


def worker_variables(threads: int) -> dict[str, str]:
    # With a process to each core, more threads in each would only compete.
    variables = dict.fromkeys(("PJRT_NPROC", "OMP_NUM_THREADS"), str(threads))
    return variables | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}  # or one takes a whole GPU


def hire(jobs: int, at_once: Any = None, ray: Any = None) -> contextlib.closing[Crew]:
    """`ray` is an address, or True for a cluster on this machine."""
    at_once = None if at_once is None else number("jobs", int, at_once, 1, 100_000)
    if not ray:
        return contextlib.closing(LocalCrew(min(jobs, at_once or cores())))
    from rlcanon.core.cluster import Cluster

    return contextlib.closing(Cluster(ray, jobs, at_once))
