"""Which whole frames are worth teaching a detector with."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway.frame_boxes import FIRST_FRAMES
from huntaway.learning.detection.boxes import Boxes, areas, intersections
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.tracks import Track

_FIRST_SECONDS = 1.0
# After those, a frame is earned this often, and a few may be saved up for when the scene changes.
_EARNING_SECONDS, _MOST_SAVED, _LATER_SECONDS = 300, 12, 5.0
_THUMBNAIL = (64, 48)
_LEVELS = 16
# The shares of a picture that must differ from each one sent before: for an object, and for a new scene.
_OTHER_OBJECTS, _OTHER_SCENE = 0.001, 0.35
_REMEMBERED = 150
_CANDIDATES_FOR_EACH = 2
_SETTLED_SECONDS = 0.5


class FrameChooser:
    """For a live source."""

    def __init__(self) -> None:
        self._sent: list[MatLike] = []
        self._last = self._looked = -math.inf
        self._saved = float(_MOST_SAVED)

    def wanted(self, frame: Frame, unsure: bool, taught: bool) -> bool:
        """A few dozen at first; then a few that the detector is unsure of, or that show another scene."""
        starting = not taught and len(self._sent) < FIRST_FRAMES
        if frame.seconds - self._looked < (_FIRST_SECONDS if starting else _LATER_SECONDS):
            return False
        self._looked = frame.seconds
        saved = min(self._saved + (frame.seconds - self._last) / _EARNING_SECONDS, _MOST_SAVED)
        thumbnail = _thumbnail(frame)
        novelty = min((_difference(thumbnail, each) for each in self._sent), default=1)
        if not starting and (saved < 1 or (novelty < _OTHER_SCENE and taught and not unsure)):
            return False
        if novelty < _OTHER_OBJECTS:
            return False
        self._sent = [*self._sent[1 - _REMEMBERED :], thumbnail]
        self._last, self._saved = frame.seconds, saved - (not starting)
        return True


def skim(frames: Iterable[Frame], count: int = FIRST_FRAMES) -> list[Frame]:
    """At most `count` frames of a file, in order, spread over what happens and not over its time."""
    kept: list[Frame] = []
    last, changes, stride = None, 0, 1
    for frame in frames:
        thumbnail = _thumbnail(frame)
        if last is not None and _difference(thumbnail, last) < _OTHER_OBJECTS:
            continue
        if changes % stride == 0:
            kept.append(frame)
        last, changes = thumbnail, changes + 1
        if len(kept) >= 2 * _CANDIDATES_FOR_EACH * count:
            kept, stride = kept[::2], 2 * stride
    return [
        kept[place] for place in sorted({*np.linspace(0, len(kept) - 1, min(count, len(kept)), dtype=int)})
    ]


def motion_boxes(frame: Frame, tracks: Sequence[Track]) -> Boxes:
    """In fractions. A box is sure if it holds one object that has long been in plain view, and no other."""
    corners = np.array(
        [(each.box.x, each.box.y, each.box.right, each.box.bottom) for each in tracks], np.float32
    )
    corners = corners.reshape(-1, 4)
    alone = intersections(corners, corners).sum(axis=1) <= areas(corners)
    clean = [
        each.confirmed and not each.crowded and each.end == frame.seconds >= each.start + _SETTLED_SECONDS
        for each in tracks
    ]
    scores = np.where(alone & np.array(clean, bool), 1, 0.5).astype(np.float32)
    return Boxes(corners, np.zeros(len(tracks), np.int64), scores).placed(
        (1 / frame.size[0], 1 / frame.size[1])
    )


def _thumbnail(frame: Frame) -> MatLike:
    return cv2.resize(frame.grey(frame.cell.bit_length() - 1), _THUMBNAIL, interpolation=cv2.INTER_AREA)


def _difference(first: MatLike, second: MatLike) -> float:
    return float((cv2.absdiff(first, second) > _LEVELS).mean())
