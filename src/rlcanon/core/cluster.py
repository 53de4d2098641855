"""Jobs over Ray, on machines that share no files."""

import contextlib
import ipaddress
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from rlcanon.core import luggage
from rlcanon.core.crew import Crew, perform, worker_variables
from rlcanon.core.errors import RunFailed, UsageError, missing_extra
from rlcanon.core.worker import cores, portable

TRIES = 4  # of a job whose worker is lost
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
# Whatever its name says, this stops Ray from swapping 127.0.0.1 for an address that it discovers.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


class Cluster(Crew):
    def __init__(self, address: Any, jobs: int, at_once: int | None) -> None:
        self._stack = contextlib.ExitStack()
        self._ray = ray = self._stack.enter_context(_connected(address))
        if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
            self._stack.close()
            raise UsageError(f"The Ray cluster at {address} offers no CPU.")
        self.size, self._running = min(jobs, at_once or cpus), set[Any]()
        self.seats = min(self.size, cpus)  # for residents, which never give their CPU back
        self._options = {"num_cpus": 1, "runtime_env": {"env_vars": worker_variables(1)}}
        self._job = ray.remote(max_retries=TRIES - 1, **self._options)(_abroad)
        self._is_stopped = False

    def run(self, work: Callable[..., Any], *folders: Path) -> Any:
        packed = {
            f"{i}/{folder.parent.name}/{folder.name}": luggage.pack(folder)
            for i, folder in enumerate(folders)
        }
        task = self._job.remote(luggage.Code.in_use(), cloudpickle.dumps(work), packed)
        self._running.add(task)
        try:
            if self._is_stopped:
                self._ray.cancel(task, force=True)
            answer, written = self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            raise RunFailed(f"The cluster could not finish a job: {error}") from None
        finally:
            self._running.discard(task)
        luggage.unpack(written, folders[0])
        return _opened(answer)

    def resident(self, make: Callable[[], Any]) -> Any:
        """An object that stays on the cluster, for `call`."""
        kind = self._ray.remote(**self._options)(_Resident)
        return kind.remote(luggage.Code.in_use(), cloudpickle.dumps(make))

    def call(self, residents: Sequence[Any], arguments: Sequence[Any]) -> list[Any]:
        """Each with its own argument, at once. One that has been lost gives None."""
        tasks = [each.call.remote(given) for each, given in zip(residents, arguments, strict=True)]
        answers = []
        for task in tasks:
            try:
                answers.append(_opened(self._ray.get(task)))
            except self._ray.exceptions.RayError:
                answers.append(None)
        return answers

    def stop(self) -> None:
        self._is_stopped = True
        for task in list(self._running):
            self._ray.cancel(task, force=True)

    def close(self) -> None:
        self._stack.close()


class _Resident:
    def __init__(self, code: luggage.Code, pickled: bytes) -> None:
        code.install()
        self._pickled, self._served = pickled, None

    def call(self, argument: Any) -> bytes:
        def serve() -> Any:
            self._served = self._served or cloudpickle.loads(self._pickled)()
            return self._served(argument)  # type: ignore[misc]

        return _sealed(serve)


def _abroad(
    code: luggage.Code, pickled: bytes, packed: Mapping[str, luggage.Packed]
) -> tuple[bytes, luggage.Packed]:
    """A job that fails still sends home what it saved."""
    code.install()
    with tempfile.TemporaryDirectory(prefix="rlcanon-") as root:
        folders = [Path(root, place) for place in packed]
        for folder, contents in zip(folders, packed.values(), strict=True):
            folder.mkdir(parents=True)
            luggage.unpack(contents, folder)
        answer = _sealed(lambda: perform(cloudpickle.loads(pickled), folders))
        return answer, luggage.pack(folders[0])


def _sealed(work: Callable[[], Any]) -> bytes:
    try:
        return cloudpickle.dumps((work(), None))
    except Exception as error:
        return cloudpickle.dumps((None, portable(error)))


def _opened(answer: bytes) -> Any:
    result, error = cloudpickle.loads(answer)
    if error is not None:
        raise error
    return result


@contextlib.contextmanager
def _connected(address: Any) -> Iterator[Any]:
    is_local = address is True
    if not (is_local or (isinstance(address, str) and (":" in address or address == "auto"))):
        raise UsageError(
            f"--ray takes an address such as 10.0.0.1:6379, or none, and not {address!r}. "
            "An agent or a study is named before it."
        )
    on_loopback = "127.0.0.1" if is_local else _loopback_in(address)
    with _environment(_QUIET | (_LOOPBACK if on_loopback else {})), contextlib.ExitStack() as stack:
        try:
            import ray
        except ImportError:
            raise missing_extra("--ray", "ray") from None
        if ray.is_initialized():  # by the caller, whose connection it stays
            yield ray
            return
        if on_loopback:  # in case Ray was imported, and read the variable, before now
            constants = sys.modules["ray._private.ray_constants"]
            stack.callback(setattr, constants, "ENABLE_RAY_CLUSTER", constants.ENABLE_RAY_CLUSTER)
            constants.ENABLE_RAY_CLUSTER = False  # type: ignore[attr-defined]
        options: dict[str, Any] = {"logging_level": "error"}
        options |= {"_node_ip_address": on_loopback} if on_loopback else {}
        if is_local:
            # Ray asks cloud metadata services who it is, unless its home has this file.
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rlcanon-")))
            (home / "ray_bootstrap_config.yaml").write_text("{}")
            cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
            private = {"HOME": str(home), "USERPROFILE": str(home), "XDG_CACHE_HOME": cache}
            private["PYTHONPATH"] = os.pathsep.join(sys.path)
            options |= {"include_dashboard": False, "num_cpus": cores(), "resources": {"TPU": 0}}
        stack.callback(ray.shutdown)
        try:
            with _environment(private if is_local else {}), warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"os\.fork")  # Ray's children exec at once
                ray.init("local" if is_local else address, **options)
        except (ConnectionError, ValueError) as error:
            raise UsageError(f"No Ray cluster answers at {address}: {error}") from None
        yield ray


def _loopback_in(address: str) -> str | None:
    host = address.split("://")[-1].rpartition(":")[0].strip("[]").replace("localhost", "127.0.0.1")
    with contextlib.suppress(ValueError):
        return host if ipaddress.ip_address(host).is_loopback else None
    return None


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})
