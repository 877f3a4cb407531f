"""Which box is which object. Motion, cascades and detectors all keep identities with this."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from huntaway.learning.arrays import Floats
from huntaway.learning.detection.boxes import areas, best_pairs, intersections, overlaps
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.tracks import Track, colours

T = TypeVar("T", bound=Track)

# The usual change of an object's colours from one sight of it to the next, and the most that any may cost.
_COLOUR_SPREAD, _MOST_FOR_COLOUR = 0.1, 6
_COLOUR_TRUST = 0.15
# Without this limit, nothing could be followed from one snapshot to the next.
_MOST_FOR_REACH = 6
# The usual change of a hidden object's velocity, in its sizes a second.
_TURN_SPREAD = 0.7
_WORST_COST, _UNCONFIRMED_COST = 11.0, 4.0
# No object shrinks to this share of its size in one frame. Such a blob is a mark that it has left behind.
_LEAST_REMNANT = 0.25


def match(
    tracks: Sequence[T], boxes: Sequence[Box], frame: Frame, worst: float = _WORST_COST, blobs: bool = False
) -> dict[T, int]:
    """Give each track at most one of the boxes, by its place in the list, the likeliest pairs first.

    `blobs` merge and split, so for them any overlap will do.
    """
    if not (tracks and boxes):
        return {}
    expected, seen = _corners([each.expected(frame) for each in tracks]), _corners(boxes)
    shown, confirmed = (
        colours(frame, boxes),
        np.array([[t.confirmed] for t in tracks]),
    )
    costs = _costs(tracks, expected, seen, shown, frame)
    if blobs:
        costs = np.minimum(costs, worst - overlaps(expected, seen) * (1 + confirmed))
        costs[confirmed & (areas(seen) < _LEAST_REMNANT**2 * areas(expected)[:, np.newaxis])] = worst
    pairs = best_pairs(np.where(costs < worst, -costs - _UNCONFIRMED_COST * ~confirmed, -np.inf), -np.inf)
    alone = intersections(seen, seen).sum(axis=1) < 1.2 * areas(seen)
    for row, column in pairs:
        if alone[column]:
            tracks[row].colours += _COLOUR_TRUST * (shown[column] - tracks[row].colours)
    return {tracks[row]: column for row, column in pairs}


def earlier_track(new: Track, tracks: Sequence[T], frame: Frame) -> T | None:
    """That of a hidden object, if the new track is the same object come back into view.

    Ask once its heading is known: one car vanishes up a road just where the next comes down it.
    """
    if not (hidden := [each for each in tracks if each.confirmed and each.end < new.start]):
        return None
    expected = _corners([each.whole(frame) for each in hidden])
    costs = _costs(hidden, expected, _corners([new.box]), colours(frame, [new.box]), frame)[:, 0]
    turns = np.array([abs(each.kalman.velocity - new.kalman.velocity) for each in hidden]) / new.box.side
    costs += np.square(turns / _TURN_SPREAD) / 2
    return hidden[costs.argmin()] if costs.min() < _WORST_COST else None


def _costs(tracks: Sequence[Track], expected: Floats, seen: Floats, shown: Floats, frame: Frame) -> Floats:
    """How unlikely each box's place, size and colours are for each object.

    A track that has not been seen for a while reaches further, and pays for that.
    """
    noise, ratios = tracks[0].noise, _sides(seen) / _sides(expected)[:, np.newaxis]
    misses = np.square((expected[:, np.newaxis] - seen).reshape(*ratios.shape, 2).mean(axis=2)).sum(axis=2)
    variances = np.array([[each.kalman.variance(frame.seconds)] for each in tracks])
    place = misses / areas(expected)[:, np.newaxis] / variances / 2
    place += np.minimum(np.log(variances / noise.place**2), _MOST_FOR_REACH)
    size = np.square(np.log(ratios) / noise.size).sum(axis=2) / 2
    changes = np.square(np.array([each.colours for each in tracks])[:, np.newaxis] - shown).mean(axis=2)
    return np.asarray(place + size + np.minimum(changes / _COLOUR_SPREAD**2, _MOST_FOR_COLOUR), np.float32)


def _corners(boxes: Sequence[Box]) -> Floats:
    return np.array([(box.x, box.y, box.right + 1, box.bottom + 1) for box in boxes], np.float32)


def _sides(corners: Floats) -> Floats:
    return corners[:, 2:] - corners[:, :2]
