"""Finds the subcommand, and turns its outcome into output and an exit status."""

import contextlib
import gc
import importlib
import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence

from rlcanon.cli import COMMANDS
from rlcanon.core.errors import MissingCode, RunFailed, UsageError, unknown
from rlcanon.core.usercode import BUILT


def program() -> int:
    """`main` as a process of its own, whose imports live until it ends."""
    gc.set_threshold(100_000)  # by default the collector walks JAX's modules again and again
    status = main()
    if "ale_py" not in sys.modules:  # which reports any emulator that is not collected as a leak
        gc.freeze()  # and once more on the way out
    return status


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    as_json = "--json" in words
    words = [word for word in words if word != "--json"]
    try:
        if not words or words[0] in ("-h", "--help", "help"):
            print(_overview())
            return 0
        if words[0] == "--version":
            print(importlib.import_module("importlib.metadata").version("rlcanon"))
            return 0
        if words[0] not in COMMANDS:
            raise unknown("command", words[0], COMMANDS)
        command = importlib.import_module(f"rlcanon.cli.{words[0]}")
        with _stdout_to_stderr() if as_json else contextlib.nullcontext():
            document = command.run(words[1:])
        if as_json:
            print(json.dumps(document))
        return 0
    except MissingCode as error:
        return _fail(f"{error} Run:\n  {_with_code(words, error.needs)}", 2)
    except UsageError as error:
        return _fail(error, 2)
    except RunFailed as error:
        return _fail(error, 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)


def _overview() -> str:
    lines = [f"  {name:<11}{summary}" for name, summary in COMMANDS.items()]
    return "\n".join(
        [
            "usage: rlcanon COMMAND [--help] [--json] ...\n",
            "The canon of deep reinforcement learning. Start with: rlcanon train\n",
            *lines,
        ]
    )


def _fail(message: object, status: int) -> int:
    print(f"rlcanon: {message}", file=sys.stderr)
    return status


def _with_code(words: list[str], needs: list[tuple[str, str]]) -> str:
    needs = [(role, "FILE.py:NAME" if code.startswith(BUILT) else code) for role, code in needs]
    agent = [reference for role, reference in needs if role == "agent"]
    flags = [word for role, code in needs if role != "agent" for word in (f"--{role}", code)]
    return shlex.join(["rlcanon", words[0], *agent, *words[1:], *flags])


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Whatever prints, a simulator's C code included, stays out of the JSON."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)
