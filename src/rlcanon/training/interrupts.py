"""Ctrl-C and SIGTERM stop a run only where its state is whole."""

import signal
import threading
from typing import Any, Self


class Interrupts:
    """A signal waits for `check`, unless `immediate` is set or it is the third one."""

    def __init__(self) -> None:
        self.immediate = False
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

    def _receive(self, *_: object) -> None:
        self._received += 1
        if self.immediate or self._received > 2:
            self.immediate = False
            raise KeyboardInterrupt
