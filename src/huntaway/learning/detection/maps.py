"""A detector's output: for each cell of the picture, a score for each kind, and the box of its object.

As in TTFNet (arXiv 1909.00700), all cells near an object's centre learn its box, so few steps are needed.
"""

from dataclasses import replace

import cv2
import numpy as np

from huntaway.learning.arrays import Floats
from huntaway.learning.detection.boxes import Boxes, areas, intersections

CELL = 4
# The network halves a picture five times.
SIDE_STEP = 32
# A box with a lower score is neither taught as an object nor as background.
SURE = 0.7
# A taught detector has found an object at this score. A lower one only keeps a track going.
FOUND, GLIMPSED = 0.5, 0.2
_SPREAD = 0.16  # of an object's width and height
_MOST_PEAKS = 300
_LARGE_SIDE, _SHARED = 64, 0.4


def targets(boxes: Boxes, kinds: int, side: int) -> Floats:
    """(cells, cells, kinds + 6): each kind's heat, its weight, the box's weight, and four distances."""
    cells = side // CELL
    made = np.zeros((cells, cells, kinds + 6), np.float32)
    made[..., kinds] = 1
    middles, heat = (np.arange(cells, dtype=np.float32) + 0.5) * CELL, np.zeros((cells, cells), np.float32)
    for row in np.argsort(boxes.scores >= SURE, kind="stable"):
        left, top, right, bottom = boxes.corners[row].tolist()
        across, down = (
            np.exp(-0.5 * ((middles - (low + high) / 2) / max(_SPREAD * (high - low), CELL / 2)) ** 2)
            for low, high in ((left, right), (top, bottom))
        )
        bell = np.outer(down / down.max(), across / across.max())
        if boxes.scores[row] < SURE:
            made[bell > 0.1, kinds] = 0
            continue
        y, x = np.nonzero(bell > np.maximum(heat, 0.02))
        heat[y, x] = own = bell[y, x]
        made[y, x, :kinds], made[y, x, kinds] = 0, 1
        made[y, x, boxes.kinds[row]] = own
        made[y, x, kinds + 1] = own**2 / (bell**2).sum() * ((right - left) * (bottom - top)) ** 0.25
        made[y, x, -4:] = np.stack(
            [middles[x] - left, middles[y] - top, right - middles[x], bottom - middles[y]], 1
        )
    return made


def read(output: Floats, least_score: float) -> Boxes:
    """From (rows, columns, kinds + 4): each kind's score, and the distances to the box's sides, in pixels."""
    scores: Floats = np.max(cv2.split(output)[:-4], axis=0)
    scores = np.asarray(cv2.GaussianBlur(scores, (3, 3), 0.5), np.float32)
    y, x = np.nonzero((scores >= least_score) & (scores == cv2.dilate(scores, np.ones((3, 3), np.uint8))))
    best = np.argsort(-scores[y, x])[:_MOST_PEAKS]
    y, x = y[best], x[best]
    peaks, middles = output[y, x], (np.stack([x, y], axis=1) + 0.5) * CELL
    corners = np.hstack([middles - peaks[:, -4:-2], middles + peaks[:, -2:]]).astype(np.float32)
    found = Boxes(corners, peaks[:, :-4].argmax(axis=1), scores[y, x])
    return _whole(found[areas(corners) > 1])


def _whole(peaks: Boxes) -> Boxes:
    """An object too large for the network to see at once has several peaks, whose boxes are averaged."""
    sizes = areas(peaks.corners)
    smaller = np.minimum(sizes[:, np.newaxis], sizes)
    same = (smaller > _LARGE_SIDE**2) & (intersections(peaks.corners, peaks.corners) > _SHARED * smaller)
    weights = (same | np.eye(len(peaks), dtype=bool)) * peaks.scores**2 * sizes
    corners = weights @ peaks.corners / weights.sum(axis=1, keepdims=True)
    return replace(peaks, corners=corners)[np.flatnonzero(~np.tril(same, -1).any(axis=1))].distinct()
