"""From a pretrained detector's answers to the boxes that a source's detector learns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from huntaway.learning.arrays import Floats
from huntaway.learning.detection.boxes import Boxes, overlaps
from huntaway.learning.detection.maps import SURE

# Below this, a box is background.
_POSSIBLE = 0.5
# Scenery that passes for an object has much the same box in most frames, and is seldom found for certain.
_SAME_PLACE, _MOST_FRAMES, _CERTAIN, _FEWEST_FRAMES = 0.6, 0.5, 0.9, 8


def pretrained(corners: Floats, probabilities: Floats, columns: Sequence[int | None]) -> Boxes:
    """`columns` has each wanted kind's column of `probabilities`, or None if the detector lacks it.

    Something that is half car and half truck is sure if both are wanted.
    """
    wanted = np.stack([probabilities[:, each or 0] * (each is not None) for each in columns], axis=1)
    found = Boxes(corners, wanted.argmax(axis=1), wanted.sum(axis=1).clip(max=1))
    return found[found.scores >= _POSSIBLE].distinct()


def mended(frames: Sequence[Boxes]) -> list[Boxes]:
    """One view's boxes, with its standing false alarms made doubtful."""
    if len(frames) < _FEWEST_FRAMES:
        return list(frames)
    every = sum(frames, Boxes())

    def mend(boxes: Boxes) -> Boxes:
        same = overlaps(boxes.corners, every.corners) > _SAME_PLACE
        counts = same.sum(axis=1)
        scenery = (counts > _MOST_FRAMES * len(frames)) & (same @ every.scores < _CERTAIN * counts)
        return replace(boxes, scores=np.where(scenery, np.minimum(boxes.scores, SURE / 2), boxes.scores))

    return [mend(boxes) for boxes in frames]
