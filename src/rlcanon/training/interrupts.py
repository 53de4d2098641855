"""Ctrl-C and SIGTERM stop a run only where its state is whole."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any, Self


class Interrupts:
    """A signal waits for `check`, unless it comes inside `at_once` or is the third one."""

    def __init__(self) -> None:
        self._immediate = False
        self._received = 0
        self._previous: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._previous[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def check(self) -> None:
        if self._received:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def at_once(self, immediate: bool = True) -> Iterator[None]:
        previous, self._immediate = self._immediate, immediate
        try:
            self.check()
            yield
        finally:
            self._immediate = previous

    def _receive(self, *_: object) -> None:
        self._received += 1
        if self._immediate or self._received > 2:
            self._immediate = False
            raise KeyboardInterrupt
