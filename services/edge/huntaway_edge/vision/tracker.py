"""Which box is which object. Motion, cascades and detectors all keep identities with this."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from huntaway.learning.detection.boxes import best_pairs, intersections
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.tracks import Track, colours

T = TypeVar("T", bound=Track)

# A track waits this long for an object that is behind something.
HIDDEN_SECONDS = 4.0
# The usual change from one sight of an object to the next: of the logarithm of a side, and of its colours.
_SIZE_SPREAD, _COLOUR_SPREAD = 0.2, 0.08
_MOST_FOR_COLOUR = 6
_WORST_COST = 13.0
_COLOUR_TRUST = 0.15
_UNPROVEN_COST = 2.0


def match(
    tracks: Sequence[T], boxes: Sequence[Box], frame: Frame, worst: float | None = None
) -> dict[T, int]:
    """Give each track at most one of the boxes, by its place in the list, the likeliest pairs first.

    The cost of a pair is how unlikely the box's place, size and colours are for that object. A track that
    has been hidden reaches further, and pays for that.
    """
    if not (tracks and boxes):
        return {}
    expected, seen = _rows([each.expected(frame) for each in tracks])[:, np.newaxis], _rows(boxes)
    variances = np.array([[each.kalman.variance(frame.seconds)] for each in tracks])
    distances = np.square(expected[..., :2] - seen[:, :2]).sum(axis=2) / expected[..., 2:].prod(axis=2)
    costs = distances / variances / 2 + np.log(variances / Track.jitter**2)
    costs += np.square(np.log(expected[..., 2:] / seen[:, 2:]) / _SIZE_SPREAD).sum(axis=2) / 2
    costs += [[0 if each.confirmed else _UNPROVEN_COST] for each in tracks]
    shown = np.array([colours(frame, box) for box in boxes])
    changes = np.square(np.array([each.colours for each in tracks])[:, np.newaxis] - shown).mean(axis=2)
    costs += np.minimum(changes / _COLOUR_SPREAD**2, _MOST_FOR_COLOUR)
    pairs = best_pairs(-costs, -(worst or _WORST_COST))
    corners = np.hstack([seen[:, :2] - seen[:, 2:] / 2, seen[:, :2] + seen[:, 2:] / 2])
    alone = intersections(corners, corners).sum(axis=1) < 1.2 * seen[:, 2:].prod(axis=1)
    for row, column in pairs:
        if alone[column]:
            tracks[row].colours += _COLOUR_TRUST * (shown[column] - tracks[row].colours)
    return {tracks[row]: column for row, column in pairs}


def _rows(boxes: Sequence[Box]) -> np.ndarray:
    return np.array([(*box.centre, max(box.width, 1), max(box.height, 1)) for box in boxes], np.float32)
