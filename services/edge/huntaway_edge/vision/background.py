"""What the scene looks like when it is empty, and so what stands in front of it now."""

import math

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.changes import NEIGHBOURS, compare, likeness

# The background follows slow changes with this time constant, except behind objects.
_MEMORY_SECONDS = 2.0
# No object arrives so suddenly as to cover this much more of the picture from one frame to the next.
_NEW_SCENE_SHARE = 0.4
_FULL_SHARE = 0.85
# Leaves and water change in most frames. A pixel must differ by this many times its usual change.
_RESTLESS_FACTOR = 4
_RESTLESS_LEVELS_PER_SECOND = 0.5
# An object has an outline at least this steep, in levels across three pixels. A pool of light does not.
_FAINTEST_OUTLINE = 10
# An outline this much clearer in the background than in the picture belongs to something that has left.
_GHOST_RATIO = 1.5
# A patch whose pattern matches the background this well is the background, in other light.
_SAME_PATTERN = 0.85
_FEWEST_PIXELS = 9
_MOST_BLOBS = 100


class Background:
    """Works on `Frame.small`, and all its boxes are in those pixels."""

    def __init__(self, first: MatLike, unmasked: MatLike) -> None:
        self._unmasked = unmasked
        self._restlessness = np.zeros(first.shape[:2], np.float32)
        self._previous = cv2.extractChannel(first, 0)
        self._model = first.astype(np.float32)
        self._occupied = np.zeros(first.shape[:2], np.uint8)

    def blobs(self, picture: MatLike, elapsed: float) -> list[Box] | None:
        """The things in front of the background. None if the whole scene has changed, and is learnt anew."""
        change = compare(cv2.convertScaleAbs(self._model), picture, self._occupied)
        occupied_share = cv2.countNonZero(self._occupied) / self._occupied.size
        if change.share > min(occupied_share + _NEW_SCENE_SHARE, _FULL_SHARE):
            self._model[:], self._occupied[:] = picture, 0
            return None
        grey, expected_grey = cv2.extractChannel(picture, 0), cv2.extractChannel(change.expected, 0)
        calm = self._beyond_restlessness(grey, expected_grey, elapsed)
        mask = cv2.bitwise_and(change.mask, calm, mask=self._unmasked)
        outlines, _ = cv2.findContours(
            cv2.morphologyEx(mask, cv2.MORPH_CLOSE, NEIGHBOURS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )

        found, occupied = [], np.zeros(mask.shape, np.uint8)
        for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:_MOST_BLOBS]:
            box = Box(*cv2.boundingRect(outline))
            if box.area < _FEWEST_PIXELS:
                continue
            around = box.grown(2).within((mask.shape[1], mask.shape[0]))
            shape = np.zeros((around.height, around.width), np.uint8)
            cv2.drawContours(shape, [outline], 0, 255, cv2.FILLED, offset=(-around.x, -around.y))
            seen, expected = picture[around.slices], change.expected[around.slices]
            if _is_object(seen, expected, shape):
                found.append(box)
                occupied[around.slices][cv2.dilate(shape, NEIGHBOURS, iterations=2) > 0] = 255
            else:
                inside = shape > 0
                self._model[around.slices][inside] += seen[inside].astype(np.float32) - expected[inside]

        # Behind an object, the best guess at the background is the old one in the new light.
        target = cv2.copyTo(change.expected, occupied, picture.copy())
        cv2.accumulateWeighted(target, self._model, 1 - math.exp(-elapsed / _MEMORY_SECONDS))
        self._occupied = occupied
        return found

    def replace(self, box: Box, patch: MatLike) -> MatLike:
        """Take the patch to be the background within the box. Returns what was there."""
        old = self._model[box.slices].copy()
        self._model[box.slices] = patch
        return old

    def _beyond_restlessness(self, grey: MatLike, expected: MatLike, elapsed: float) -> MatLike:
        """255 where a pixel is usually calm, or differs by far more than it usually changes."""
        usual = cv2.convertScaleAbs(self._restlessness)
        # Equal steps up and down settle on the median, which passing traffic does not move.
        step = _RESTLESS_LEVELS_PER_SECOND * min(elapsed, 1)
        rising = cv2.compare(cv2.absdiff(grey, self._previous), usual, cv2.CMP_GT)
        steps = cv2.LUT(rising, np.linspace(-step, step, 256, dtype=np.float32))
        self._restlessness = np.abs(self._restlessness + steps)
        self._previous = grey
        limit = cv2.convertScaleAbs(usual, alpha=_RESTLESS_FACTOR)
        _, limit = cv2.threshold(limit, 2 * _RESTLESS_FACTOR, 0, cv2.THRESH_TOZERO)
        return cv2.compare(cv2.absdiff(grey, expected), limit, cv2.CMP_GE)


def _is_object(seen: MatLike, expected: MatLike, shape: MatLike) -> bool:
    """Tell a thing from a change of light, and from the ground uncovered by a thing that has left."""
    rim = cv2.morphologyEx(shape, cv2.MORPH_GRADIENT, NEIGHBOURS)

    def steepness(image: MatLike) -> float:
        return max(cv2.mean(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, NEIGHBOURS), rim))

    if steepness(expected) > _GHOST_RATIO * steepness(seen):
        return False
    if steepness(cv2.absdiff(seen, expected)) < _FAINTEST_OUTLINE:
        return False
    inside = shape > 0
    return likeness(seen[..., 0][inside], expected[..., 0][inside]) < _SAME_PATTERN
