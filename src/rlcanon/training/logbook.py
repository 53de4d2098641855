"""A run's figures, as CSV and as TensorBoard events."""

import contextlib
import csv
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from rlcanon.core.files import writing

METRICS, EVALUATIONS = "metrics.csv", "evaluations.csv"
_TAGS = {
    "return": "return/training",
    "eval_return": "return/evaluation",
    "steps_per_second": "speed/steps_per_second",
    "episodes": "progress/episodes",
}


class Logbook:
    """Opens at the lengths that a checkpoint recorded, which drops what was logged after it."""

    def __init__(
        self, folder: Path, metrics: Sequence[str], lengths: Mapping[str, int], steps: int
    ) -> None:
        self._columns = {
            METRICS: ["steps", "episodes", "seconds", "steps_per_second", "return", *metrics],
            EVALUATIONS: ["steps", "seconds", "eval_return"],
        }
        self._folder = folder
        with writing(folder):
            self._files = {name: (folder / name).open("a", newline="") for name in self._columns}
            for name, file in self._files.items():
                file.seek(file.truncate(min(lengths.get(name, 0), file.tell())))
                if not file.tell():
                    csv.writer(file).writerow(self._columns[name])
            events = folder / f"events.out.tfevents.{time.time():.6f}"
            self._events = RecordWriter(events.open("wb"))
        self._event(file_version="brain.Event:2")
        self._event(step=steps + 1, session_log=SessionLog(status=SessionLog.START))
        self._flush()

    @property
    def lengths(self) -> dict[str, int]:
        with writing(self._folder):
            return {name: file.tell() for name, file in self._files.items()}

    def write(self, table: str, row: Mapping[str, float]) -> None:
        cells = (row.get(column, "") for column in self._columns[table])
        csv.writer(self._files[table]).writerow(
            f"{cell:.7g}" if isinstance(cell, float) else cell for cell in cells
        )
        values = [
            Summary.Value(tag=_TAGS.get(name, f"learner/{name}"), simple_value=value)
            for name, value in row.items()
            if name not in ("steps", "seconds")
        ]
        self._event(step=int(row["steps"]), summary=Summary(value=values))
        self._flush()

    def close(self) -> None:
        for file in (self._events, *self._files.values()):
            with contextlib.suppress(OSError):  # a full disk has been reported by now
                file.close()

    def _flush(self) -> None:
        with writing(self._folder):
            for file in (self._events, *self._files.values()):
                file.flush()

    def _event(self, **fields: object) -> None:
        self._events.write(Event(wall_time=time.time(), **fields).SerializeToString())


def read_table(path: Path) -> dict[str, np.ndarray]:
    """By column, with NaN for an empty cell."""
    with path.open(newline="") as file:
        names, *rows = csv.reader(file)
    cells = np.array([[float(cell or "nan") for cell in row] for row in rows])
    return dict(zip(names, cells.reshape(len(rows), len(names)).T, strict=True))
