"""Carrying what a person said of one picture to the other frames of the same view.

A model that boxes a post, or misses a parked car, does so in every frame. Unless the person's word reaches
those too, they outvote it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from huntaway.learning.arrays import Floats, Pixels
from huntaway.learning.detection.boxes import Boxes, areas, intersections, overlaps
from huntaway.learning.detection.examples import Example

_LOOK_SIDE = 8
# Two patches show the same thing if no more than this share of their cells differ by this many levels.
_UNLIKE_SHARE, _LEVELS = 0.03, 12
_SAME_BOX, _COVERED = 0.5, 0.3


@dataclass(frozen=True)
class Ruling:
    """Wherever a frame looks like this within these corners, it has an object of this kind, or none."""

    corners: Floats
    look: Pixels
    kind: int | None


@dataclass(frozen=True)
class Cutting:
    """Part of a frame that holds no object: `corners` are the picture's place, and `box` the suspect's."""

    pixels: Pixels
    corners: Floats
    box: Floats

    @property
    def ruling(self) -> Ruling:
        start, size = np.tile(self.corners[:2], 2), np.tile(self.corners[2:] - self.corners[:2], 2)
        return Ruling(self.box, _look(self.pixels, (self.box - start) / size), None)


def rulings_of(corrected: Example, removed: Boxes) -> list[Ruling]:
    """A removed box that lay on an object was only badly placed."""
    pixels, boxes = corrected.pixels, corrected.boxes
    return [
        *(Ruling(each, _look(pixels, each), None) for each in uncovered(removed, boxes).corners),
        *(
            Ruling(each, _look(pixels, each), kind)
            for each, kind in zip(boxes.corners, boxes.kinds, strict=True)
        ),
    ]


def overruled(example: Example, rulings: Sequence[Ruling]) -> Example:
    """Later rulings outrank earlier ones."""
    boxes = example.boxes
    for ruling in rulings:
        unlike = cv2.absdiff(_look(example.pixels, ruling.corners), ruling.look).max(axis=2) > _LEVELS
        if unlike.mean() <= _UNLIKE_SHARE:
            corners = ruling.corners[np.newaxis]
            boxes = boxes[overlaps(boxes.corners, corners)[:, 0] <= _SAME_BOX]
            if ruling.kind is not None:
                boxes += Boxes(corners, np.array([ruling.kind]), np.ones(1, np.float32))
    return replace(example, boxes=boxes)


def with_cuttings(example: Example, cuttings: Sequence[Cutting]) -> Example:
    """A copy, with each pasted at its own place unless that would hide an object or another of them."""
    pixels, taken = example.pixels.copy(), example.boxes.corners
    for cutting in cuttings:
        if not intersections(taken, cutting.corners[np.newaxis]).any():
            part = _part(pixels, cutting.corners)
            part[:] = cv2.resize(cutting.pixels, part.shape[1::-1], interpolation=cv2.INTER_AREA)
            taken = np.vstack([taken, cutting.corners])
    return replace(example, pixels=pixels)


def uncovered(boxes: Boxes, others: Boxes) -> Boxes:
    """Those that lie mostly clear of the others."""
    return boxes[intersections(boxes.corners, others.corners).sum(axis=1) < _COVERED * areas(boxes.corners)]


def _part(pixels: Pixels, corners: Floats) -> Pixels:
    """At least one pixel."""
    size = np.array(pixels.shape[1::-1])
    left, top = np.rint(corners[:2] * size).clip(0, size - 1).astype(int)
    right, bottom = np.rint(corners[2:] * size).astype(int)
    return pixels[top : max(bottom, top + 1), left : max(right, left + 1)]


def _look(pixels: Pixels, corners: Floats) -> Pixels:
    return np.asarray(
        cv2.resize(_part(pixels, corners), (_LOOK_SIDE,) * 2, interpolation=cv2.INTER_AREA), np.uint8
    )
