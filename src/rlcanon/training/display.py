"""What runs show while they train, on standard error or in a notebook's cell."""

import contextlib
import datetime
import importlib
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from rlcanon.training.logbook import METRICS

_TAIL = 8192  # bytes, which hold several rows of metrics
_NAMED = 4  # runs in one line


class Display:
    """A bar in a terminal or a notebook, and in a log a line now and then."""

    def __init__(self, shown: bool) -> None:
        console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        # FORCE_COLOR makes a file count as a terminal, where a bar would leave escape codes.
        self._in_terminal = shown and console.is_interactive and sys.stderr.isatty()
        self._in_notebook = shown and console.is_jupyter
        self._console, self._live = console, self._in_terminal or self._in_notebook
        self._bar = Progress(
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("compiling", total=1)
        self._cell: Any = None
        self._first: tuple[float, float] | None = None
        self._due = 0.0

    def __enter__(self) -> Self:
        if self._in_terminal:
            self._bar.start()
        if self._in_notebook:  # Rich's own bar needs ipywidgets, and is not saved with the cell
            notebook = importlib.import_module("IPython.display")
            self._cell = notebook.display(self._bar, display_id=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self._in_terminal:
            self._bar.stop()

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True, emoji=False)

    def show(self, done: float, steps: int, mean_return: float | None, speed: float) -> None:
        words = [f"{steps:,} steps"]
        if mean_return is not None:
            words.append(f"return {mean_return:,.5g}")
        if self._first:  # the first chunk's speed is that of compiling
            words.append(f"{speed:,.0f} steps/s")
        self._draw(done, words)

    def _draw(self, done: float, words: list[str]) -> None:
        now = time.monotonic()
        began, done_then = self._first = self._first or (now, done)
        if done < 1 and now < self._due:
            return
        self._due = now + (0.2 if self._live else min(max(5, (now - began) / 10), 60))
        if done_then < done < 1:
            left = (1 - done) * (now - began) / (done - done_then)
            words = [*words, f"{datetime.timedelta(seconds=round(left))} left"]
        line = "  ".join(words)
        self._bar.update(self._task, completed=done, description=line, refresh=self._in_terminal)
        if self._cell:
            self._cell.update(self._bar)
        if not self._live:
            self.say(f"{min(done, 1):4.0%}  {line}")


class Overview(Display):
    """Of several runs that other processes train, by what they write in their folders."""

    def __init__(self, shown: bool, budget: tuple[str, float], total: int, ended: int = 0) -> None:
        super().__init__(shown)
        self._budget, self._total, self._ended = budget, total, ended
        self._running: dict[str, Path] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._reader = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> Self:
        self._reader.start()
        return super().__enter__()

    def __exit__(self, error: object = None, *_: object) -> None:
        self._closing.set()
        self._reader.join()
        if self._live and not error:
            self._draw(1, [f"{self._total} of {self._total} runs"])
        super().__exit__()

    @contextlib.contextmanager
    def following(self, label: str, folder: Path) -> Iterator[None]:
        """One run, from its start to its end. Several threads may call this."""
        with self._lock:
            self._running[label] = folder
        try:
            yield
        finally:
            with self._lock:
                del self._running[label]
                self._ended += 1

    def _follow(self) -> None:
        unit, amount = self._budget
        while not self._closing.wait(max(0.5, self._due - time.monotonic())):
            with self._lock:
                ended, running = self._ended, dict(self._running)
            rows = {label: row for label, at in running.items() if (row := latest_report(at))}
            words = [f"{ended} of {self._total} runs"]
            for label, row in list(rows.items())[:_NAMED]:
                score = f", return {row['return']:,.5g}" if "return" in row else ""
                words.append(f"{label}: {row['steps']:,.0f} steps{score}")
            shares = (min(row.get(unit, 0) / amount, 0.99) for row in rows.values())
            if rows:
                self._draw((ended + sum(shares)) / self._total, words)


def latest_report(folder: Path) -> dict[str, float]:
    """The last whole row of a run's metrics, also in the units of its budgets; or nothing."""
    try:
        with (folder / METRICS).open("rb") as file:
            names = file.readline().decode().strip().split(",")
            file.seek(max(file.tell(), (folder / METRICS).stat().st_size - _TAIL))
            cells = file.read().split(b"\n")[-2].strip().split(b",")
        row = {name: float(cell) for name, cell in zip(names, cells, strict=True) if cell}
        return row | {"max_episodes": row["episodes"], "minutes": row["seconds"] / 60}
    except (OSError, LookupError, ValueError):  # it has not begun, or is being cut back to resume
        return {}
