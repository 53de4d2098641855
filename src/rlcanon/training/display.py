"""What a run shows while it trains, all on standard error."""

import datetime
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn


class Display:
    """A bar in a terminal or a notebook, and a line every few seconds in a log."""

    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._live = shown and (self._console.is_terminal or self._console.is_jupyter)
        self._bar = Progress(
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("compiling", total=1)
        self._first: tuple[float, float] | None = None
        self._shown_at = 0.0

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True, emoji=False)

    def show(self, done: float, steps: int, mean_return: float | None, speed: float) -> None:
        now = time.monotonic()
        began, done_then = self._first = self._first or (now, done)
        if done < 1 and now - self._shown_at < (0.2 if self._live else 5):
            return
        self._shown_at = now
        words = [f"{steps:,} steps"]
        if mean_return is not None:
            words.append(f"return {mean_return:,.5g}")
        if done > done_then:
            left = max(0, 1 - done) * (now - began) / (done - done_then)
            words += [f"{speed:,.0f} steps/s", f"{datetime.timedelta(seconds=round(left))} left"]
        if self._live:
            self._bar.update(self._task, completed=done, description="  ".join(words), refresh=True)
        else:
            self.say(f"{min(done, 1):4.0%}  " + "  ".join(words))
