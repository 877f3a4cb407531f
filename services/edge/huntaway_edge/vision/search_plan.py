"""Where and when a cascade is worth running.

A cascade can find something new only where the picture has changed since it last looked. Its cost is in
the small sizes: each doubling of the object's size needs a quarter of the pixels. So each such octave has
its own map of unsearched changes, and its own allowance of pixels. Large objects, and small ones in a quiet
scene, are found at once; a fine search of a busy scene is spread over time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway.learning.arrays import Flags
from huntaway_edge.vision.boxes import Box, Size
from huntaway_edge.vision.changes import compare
from huntaway_edge.vision.frames import Frame

# The finest octave's allowance. Each coarser one has half as much, so it is searched twice as often.
_PIXELS_PER_SECOND = 50_000
# A quiet spell saves up this much, for the moment when something appears.
_SAVED_SECONDS = 6
# One search covers at most a square of this side, so that it never holds a camera up for long.
_TILE_SIDE = 320
_SHORTEST_WAIT_SECONDS = 0.2


@dataclass
class _Octave:
    number: int
    allowance: float  # pixels a second
    changed_at: (
        MatLike  # for each pixel of `Frame.small`, when it changed. Infinite once it has been searched.
    )
    due: float  # when the searches so far will have been paid for


class SearchPlan:
    def __init__(self, first: Frame, window: Size, smallest: int, admitted: MatLike) -> None:
        self._window = window
        self._admitted = admitted
        self._known = first.small.copy()
        self._next_look = first.seconds
        numbers = [
            number
            for number in range(min(first.size[0] // window[0], first.size[1] // window[1]).bit_length())
            if max(window) * 2 ** (number + 1) > smallest
        ]
        everywhere = np.where(admitted, first.seconds, np.inf)
        self._octaves = [
            _Octave(number, _PIXELS_PER_SECOND / 2**rank, everywhere.copy(), -np.inf)
            for rank, number in enumerate(numbers)
        ]

    def searches(self, frame: Frame, followed: list[Box]) -> Iterator[tuple[int, Box]]:
        """Each octave to search now, with an area of `frame.grey(octave)`. `followed` needs no search."""
        if frame.seconds < self._next_look:
            return
        self._next_look = frame.seconds + _SHORTEST_WAIT_SECONDS * 0.9
        changed = self._changes(frame, followed)
        for octave in reversed(self._octaves):
            octave.changed_at[changed] = np.minimum(octave.changed_at[changed], frame.seconds)
            octave.due = max(octave.due, frame.seconds - _SAVED_SECONDS)
            while octave.due <= frame.seconds and (area := self._longest_waiting(frame, octave)):
                octave.due += area.area / octave.allowance
                yield octave.number, area

    def _changes(self, frame: Frame, followed: list[Box]) -> Flags:
        change = compare(self._known, frame.small)
        # Only what has changed is brought up to date, so that a slow creep adds up until it shows.
        caught_up = cv2.add(
            self._known, cv2.subtract(frame.small, change.expected, dtype=cv2.CV_16S), dtype=0
        )
        cv2.copyTo(caught_up, change.mask, self._known)
        mask = cv2.bitwise_and(change.mask, self._admitted)
        for box in followed:
            mask[box.within(frame.size).scaled(1 / frame.cell).slices] = 0
        return np.asarray(mask > 0)

    def _longest_waiting(self, frame: Frame, octave: _Octave) -> Box | None:
        """Take the oldest unsearched change off the map, with those near it."""
        oldest, _, (x, y), _ = cv2.minMaxLoc(octave.changed_at)
        if oldest > frame.seconds:
            return None
        scale = frame.cell / 2**octave.number
        # The centre of an object that has moved is within about a window of some change.
        margin = max(self._window)
        waiting = np.asarray(octave.changed_at <= frame.seconds, np.uint8)
        reach = max(round(margin / scale), 1)
        _, groups = cv2.connectedComponents(cv2.dilate(waiting, np.ones((reach, reach), np.uint8)))
        side = max(int(_TILE_SIDE / scale), 1)
        tile = Box(x // side * side, y // side * side, side, side)
        group = (groups[tile.slices] == groups[y, x]) * waiting[tile.slices]
        place = Box(*cv2.boundingRect(group)).moved(tile.x, tile.y)
        octave.changed_at[place.slices] = np.inf
        height, width = frame.grey(octave.number).shape
        return place.scaled(scale).grown(margin).within((width, height))
