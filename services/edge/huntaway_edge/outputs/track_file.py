"""A video's boxes for every frame, in the MOTChallenge format."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from huntaway.errors import InvalidInput
from huntaway_edge.sources.catalogue import Source
from huntaway_edge.sources.video_file import VideoFile
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.tracks import Track

# Each box is the mean of those within this time, as a walker's swings with each step.
_STEADYING_SECONDS = 0.3

Rows = NDArray[np.float64]


class TrackFile:
    def __init__(self, path: Path, sources: Sequence[Source]) -> None:
        if len(sources) != 1 or not isinstance(sources[0].pictures, VideoFile):
            raise InvalidInput("--tracks takes one video file as the only source.")
        if path.exists() and path.samefile(sources[0].settings.input):
            raise InvalidInput(f"The tracks would overwrite their source, {path}.")
        if not path.parent.is_dir():
            raise InvalidInput(f"There is no folder {path.parent} to write the tracks in.")
        self._path = path
        self._open: dict[Track, list[tuple[float, ...]]] = {}
        self._ended: list[Rows] = []

    def add(self, frame: Frame, tracks: Sequence[Track]) -> None:
        for track in [track for track in self._open if track not in tracks]:
            self._end(track)
        for track in tracks:
            if track.end == frame.seconds:
                box = track.box
                row = frame.number, frame.seconds, box.x, box.y, box.width, box.height
                self._open.setdefault(track, []).append(row)

    def close(self) -> None:
        for track in list(self._open):
            self._end(track)
        rows = np.vstack([np.empty((0, 6)), *self._ended])
        with self._path.open("w") as file:
            np.savetxt(file, rows[np.lexsort(rows.T[1::-1])], "%d,%d,%.1f,%.1f,%.1f,%.1f,1,-1,-1,-1")

    def _end(self, track: Track) -> None:
        """Frames that were passed over, or in which the object was hidden, are filled in."""
        numbers, *columns = np.array(self._open.pop(track), float).T
        if track.confirmed:
            every = np.arange(numbers[0], numbers[-1] + 1)
            seconds, *box = (np.interp(every, numbers, column) for column in columns)
            reach = np.minimum(np.minimum(seconds - seconds[0], seconds[-1] - seconds), _STEADYING_SECONDS)
            first, last = np.searchsorted(seconds, (seconds - reach - 1e-6, seconds + reach + 1e-6))
            sums = np.vstack([np.zeros(4), np.transpose(box).cumsum(axis=0)])
            steady = (sums[last] - sums[first]) / (last - first)[:, np.newaxis]
            self._ended.append(np.column_stack([every, np.full_like(every, len(self._ended) + 1), steady]))
