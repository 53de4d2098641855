"""The errors that reach a user as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class UsageError(ValueError):
    """Wrong usage or input. The message names the cause and the cure."""


class MissingCode(UsageError):
    """A file names code of the user's own, which is imported only when the user names it too."""

    def __init__(self, holder: object, needs: list[tuple[str, str]]) -> None:
        self.needs = needs
        listed = " and ".join(f"the {role} {reference}" for role, reference in needs)
        super().__init__(
            f"{holder} needs your own code, which is never imported unasked. Name it again: "
            f"{listed}."
        )


class RunFailed(RuntimeError):
    """A run could not go on. Its last good checkpoint and policies are untouched."""


class BadValue(RunFailed):
    """The environment or a loss gave a value that nothing can be learned from."""

    def at(self, place: str) -> "BadValue":
        return BadValue(f"{self} {place}.")


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    names = sorted(known)
    nearest = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UsageError(f"Unknown {kind} {name!r}.{hint} Known: {', '.join(names) or 'none yet'}.")


def missing_extra(what: str, extra: str) -> UsageError:
    return UsageError(
        f'{what} needs the {extra} extra. In the rlcanon checkout, run: pip install ".[{extra}]"'
    )


def require_memory(what: str, size: float, cure: str) -> None:
    import psutil  # late, for the sake of `rlcanon list`

    available = psutil.virtual_memory().available
    if size > available:
        raise UsageError(
            f"{what} needs {size / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB of memory is free. "
            f"{cure}"
        )
