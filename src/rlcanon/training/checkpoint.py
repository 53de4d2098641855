"""A run's whole state on disk.

Replay goes into segments that are written once. The file that lists them is replaced last, so
whenever the process dies, the folder holds either the old checkpoint or the new one.
"""

import operator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rlcanon.core import files, trees
from rlcanon.core.compiling import size_in_bytes
from rlcanon.replay.album import Album
from rlcanon.replay.uniform import Ring
from rlcanon.training.runner import RunState

KIND, SEGMENT_KIND = "checkpoint", "replay segment"
_SEGMENT_BYTES = 2**27


class Checkpoint:
    def __init__(self, run: Path, album: Album | None = None) -> None:
        self._album = album
        self.folder = run / "checkpoint"
        self.path = self.folder / "state.safetensors"
        self._segments: list[tuple[int, int]] = []  # ranges among all the rows ever written

    def save(self, state: RunState, progress: dict[str, Any]) -> None:
        with files.writing(self.folder):
            self.folder.mkdir(exist_ok=True)
        ring, segments = state.agent.source, self._segments
        if isinstance(ring, Ring):
            segments = self._save_new_rows(ring)
        header = {"progress": progress, "segments": segments}
        files.write_arrays(self.path, KIND, trees.named(_with_rows(state, None)), header)
        self._segments = segments
        written = {*self.folder.glob("replay-*.safetensors"), *self.folder.glob(".*.draft")}
        for stale in written - set(map(self._file, segments)):
            stale.unlink()

    def load(self, blank: RunState) -> tuple[RunState, dict[str, Any]]:
        header = files.read_header(self.path, KIND)
        arrays = files.read_arrays(self.path, KIND)
        state = trees.filled(_with_rows(blank, None), arrays, self.path)
        with files.understanding(self.path, KIND):
            self._segments = [(start, end) for start, end in header["segments"]]
            if isinstance(blank.agent.source, Ring):
                state = _with_rows(state, self._load_rows(blank.agent.source))
            return state, header["progress"]

    def _save_new_rows(self, ring: Ring) -> list[tuple[int, int]]:
        written = int(ring.laps) * ring.capacity + int(ring.cursor)
        oldest = max(0, written - ring.capacity)
        segments = [(start, end) for start, end in self._segments if end > oldest]
        pictures = self._album.row_bytes if self._album else 0
        most = max(1, _SEGMENT_BYTES // (size_in_bytes(ring.rows) // ring.capacity + pictures))
        rows = trees.named(ring.rows)
        for start in range(segments[-1][1] if segments else oldest, written, most):
            segments.append((start, min(start + most, written)))
            places = np.arange(*segments[-1]) % ring.capacity
            new = {name: array[places] for name, array in rows.items()}
            new |= self._album.to_arrays(places) if self._album else {}
            files.write_arrays(self._file(segments[-1]), SEGMENT_KIND, new, {})
        return segments

    def _load_rows(self, blank: Ring) -> Any:
        rows = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), blank.rows)
        for segment in self._segments:
            path, places = self._file(segment), np.arange(*segment) % blank.capacity
            template = jax.tree.map(operator.itemgetter(slice(len(places))), rows)
            arrays = files.read_arrays(path, SEGMENT_KIND)
            if self._album:
                with files.understanding(path, SEGMENT_KIND):
                    self._album.take_arrays(places, arrays)
            saved = trees.filled(template, arrays, path)
            for array, new in zip(jax.tree.leaves(rows), jax.tree.leaves(saved), strict=True):
                array[places] = new
        return rows

    def _file(self, segment: tuple[int, int]) -> Path:
        return self.folder / f"replay-{segment[0]:d}-{segment[1]:d}.safetensors"


def _with_rows(state: RunState, rows: Any) -> RunState:
    ring = state.agent.source
    if not isinstance(ring, Ring):
        return state
    return state._replace(agent=state.agent._replace(source=ring._replace(rows=rows)))
