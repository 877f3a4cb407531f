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

from huntaway_edge.vision.boxes import Box, Size
from huntaway_edge.vision.changes import compare
from huntaway_edge.vision.frames import Frame, halved
from huntaway_edge.vision.zones import Zones

# The finest octave's allowance. Each coarser one has half as much, so it is searched twice as often.
_PIXELS_PER_SECOND = 35_000
# For a while after an object is found, its octave has this many times its allowance.
_FRUITFUL_FACTOR, _FRUITFUL_SECONDS = 12, 30
# A quiet spell saves up this much, for the moment when something appears.
_SAVED_SECONDS = 4
# One search covers at most a square of this side, so that it never holds a camera up for long.
_TILE_SIDE = 320
_PAUSE_SECONDS = 0.18
# What was there from the start is searched too: after all changes, and only out of savings.
_UNCHANGED = 2.0**100


@dataclass
class _Octave:
    number: int
    allowance: float  # pixels a second
    changed_at: MatLike  # for each cell, when it changed; infinite once it has been searched
    found: float = -np.inf  # when an object of its size was last found
    due: float = -np.inf  # when the searches so far will have been paid for


class SearchPlan:
    def __init__(self, first: Frame, window: Size, smallest: int, zones: Zones) -> None:
        self._window = window
        self._known = halved(first.small)
        self._cell = 2 * first.cell
        self._admitted = zones.admitted((self._known.shape[1], self._known.shape[0]))
        self._next_look = first.seconds
        count = min(first.size[0] // window[0], first.size[1] // window[1]).bit_length()
        numbers = [number for number in range(count) if max(window) * 2 ** (number + 1) > smallest]
        everywhere = np.where(self._admitted, _UNCHANGED, np.inf).astype(np.float32)
        self._octaves = [
            _Octave(number, _PIXELS_PER_SECOND / 2**rank, everywhere.copy())
            for rank, number in enumerate(numbers)
        ]

    def reward(self, box: Box, seconds: float) -> None:
        """An object has been found, so more of its size may come."""
        for octave in self._octaves:
            if 2**octave.number <= box.width / self._window[0] < 2 ** (octave.number + 1):
                octave.found = seconds

    def searches(self, frame: Frame, followed: list[Box]) -> Iterator[tuple[int, Box]]:
        """Each octave to search now, with an area of `frame.grey(octave)`. `followed` needs no search."""
        if frame.seconds < self._next_look:
            return
        self._next_look = frame.seconds + _PAUSE_SECONDS
        changed = self._changes(frame, followed)
        for octave in reversed(self._octaves):
            if changed is not None:
                cv2.min(octave.changed_at, changed, octave.changed_at)
            octave.due = max(octave.due, frame.seconds - _SAVED_SECONDS)
            while octave.due <= frame.seconds and (area := self._longest_waiting(frame, octave)):
                fruitful = frame.seconds - octave.found < _FRUITFUL_SECONDS
                octave.due += area.area / octave.allowance / (_FRUITFUL_FACTOR if fruitful else 1)
                yield octave.number, area

    def _changes(self, frame: Frame, followed: list[Box]) -> MatLike | None:
        """The present time where the picture has changed, and elsewhere infinity. None if it has not."""
        picture = halved(frame.small)
        change = compare(self._known, picture)
        if not change.share:
            return None
        # Only what has changed is brought up to date, so that a slow creep adds up until it shows.
        difference = cv2.subtract(picture, change.expected, dtype=cv2.CV_16S)
        cv2.add(self._known, difference, self._known, change.mask, cv2.CV_8U)
        mask = cv2.bitwise_and(change.mask, self._admitted)
        for box in followed:
            mask[box.within(frame.size).scaled(1 / self._cell).slices] = 0
        return np.where(mask, np.float32(frame.seconds), np.float32(np.inf))

    def _longest_waiting(self, frame: Frame, octave: _Octave) -> Box | None:
        """Take the oldest unsearched change off the map, with those near it."""
        y, x = divmod(int(octave.changed_at.argmin()), octave.changed_at.shape[1])
        oldest = octave.changed_at[y, x]
        if np.isinf(oldest) or (oldest == _UNCHANGED and frame.seconds - octave.due < _SAVED_SECONDS / 2):
            return None
        scale = self._cell / 2**octave.number
        side = int(_TILE_SIDE / scale)
        tile = Box(x // side * side, y // side * side, side, side)
        # An object that has moved lies within about a window of some change.
        margin = max(self._window)
        reach = min(max(round(2 * margin / scale), 1), side)
        waiting = (octave.changed_at[tile.slices] < (np.inf if oldest == _UNCHANGED else _UNCHANGED)).view(
            np.uint8
        )
        groups = cv2.dilate(waiting, np.ones((reach, reach), np.uint8))
        cv2.floodFill(groups, None, (x - tile.x, y - tile.y), 2)
        place = Box(*cv2.boundingRect((groups == 2) * waiting)).moved(tile.x, tile.y)
        octave.changed_at[place.slices] = np.inf
        height, width = frame.grey(octave.number).shape
        return place.scaled(scale).grown(margin).within((width, height))
