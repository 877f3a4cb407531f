"""What the scene looks like when it is empty, and so what stands in front of it now."""

import math

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.changes import FAINTEST, NEIGHBOURS, compare
from huntaway_edge.vision.outlines import is_object

# The background follows slow changes with this time constant, except behind objects.
_MEMORY_SECONDS = 2.0
# A picture that has not changed is not studied again for this long.
_IDLE_SECONDS = 1.0
# No object arrives so suddenly as to cover this much more of the picture from one frame to the next.
_NEW_SCENE_SHARE = 0.4
_FULL_SHARE = 0.85
# Leaves and water change in most frames. A pixel must differ by this many times its usual change.
_RESTLESS_FACTOR = 4
_RESTLESS_LEVELS_PER_SECOND = 0.5
# A patch that does not move is scenery if it matches the background this well, within a few pixels.
_SAME_SCENERY, _SHIFT = 0.75, 3
_MOST_BLOBS = 100


class Background:
    """Works on `Frame.small`, and all its boxes are in those pixels."""

    def __init__(self, first: MatLike, unmasked: MatLike) -> None:
        self.size = first.shape[1], first.shape[0]
        self._unmasked = unmasked
        self._model = first.astype(np.float32)
        self._occupied: MatLike = np.zeros(first.shape[:2], np.uint8)
        self._restlessness = np.zeros(first.shape[:2], np.float32)
        self._studied, self._studied_grey = first, cv2.extractChannel(first, 0)
        self._blobs: list[Box] | None = []
        self._idle = 0.0

    def blobs(self, picture: MatLike, elapsed: float) -> list[Box] | None:
        """The things in front of the background. None if the whole scene has changed, and is learnt anew."""
        self._idle += elapsed
        unchanged = cv2.norm(picture, self._studied, cv2.NORM_INF) <= FAINTEST
        if self._blobs is None or not unchanged or self._idle >= _IDLE_SECONDS:
            self._blobs = self._study(picture, elapsed)
            self._studied, self._idle = picture, 0
        return self._blobs

    def resembles(self, picture: MatLike, box: Box) -> bool:
        """Whether the box shows only scenery: a shadow that has lifted, a chair that was nudged."""
        # The edge of the frame is left out, as what lies there may have shifted in from outside.
        box = box.grown(2).pushed_into(Box(0, 0, *self.size).grown(-_SHIFT))
        ground = self._model[box.grown(_SHIFT).within(self.size).slices][..., 0]
        patch = picture[box.slices][..., 0].astype(np.float32)
        return bool(cv2.matchTemplate(ground, patch, cv2.TM_CCOEFF_NORMED).max() >= _SAME_SCENERY)

    def replace(self, box: Box, patch: MatLike) -> MatLike:
        """Take the patch to be the background within the box. Returns what was there."""
        old = self._model[box.slices].copy()
        self._model[box.slices] = patch
        self._blobs = None
        return old

    def _study(self, picture: MatLike, elapsed: float) -> list[Box] | None:
        change = compare(cv2.convertScaleAbs(self._model), picture, self._occupied)
        occupied_share = cv2.countNonZero(self._occupied) / self._occupied.size
        self._occupied = np.zeros_like(self._occupied)
        if change.share > min(occupied_share + _NEW_SCENE_SHARE, _FULL_SHARE):
            self._model[:] = picture
            return None
        unusual = self._beyond_restlessness(picture, change.expected, elapsed)
        mask = cv2.bitwise_and(change.mask, unusual, mask=self._unmasked)
        outlines, _ = cv2.findContours(
            cv2.morphologyEx(mask, cv2.MORPH_CLOSE, NEIGHBOURS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        largest = sorted(outlines, key=cv2.contourArea, reverse=True)[:_MOST_BLOBS]
        objects = [outline for outline in largest if is_object(outline, picture, change)]
        cv2.drawContours(self._occupied, objects, -1, 255, cv2.FILLED)
        self._occupied = cv2.dilate(self._occupied, NEIGHBOURS, iterations=3)

        # Behind an object, the best guess at the background is the old one in the new light.
        target = cv2.copyTo(change.expected, self._occupied, picture.copy())
        cv2.accumulateWeighted(target, self._model, 1 - math.exp(-self._idle / _MEMORY_SECONDS))
        return [Box(*cv2.boundingRect(outline)) for outline in objects]

    def _beyond_restlessness(self, picture: MatLike, expected: MatLike, elapsed: float) -> MatLike:
        """255 where a pixel differs from what is expected by far more than it usually changes in a frame."""
        grey, usual = cv2.extractChannel(picture, 0), cv2.convertScaleAbs(self._restlessness)
        rising = cv2.compare(cv2.absdiff(grey, self._studied_grey), usual, cv2.CMP_GT)
        self._studied_grey = grey
        # Equal steps up and down settle on the median, which passing traffic does not move.
        step = _RESTLESS_LEVELS_PER_SECOND * min(elapsed, 1)
        stepped = cv2.addWeighted(self._restlessness, 1, rising.astype(np.float32), 2 * step / 255, -step)
        self._restlessness = np.abs(stepped).astype(np.float32, copy=False)
        # A calm pixel has no limit here, as it may differ in colour alone.
        _, limit = cv2.threshold(
            cv2.convertScaleAbs(usual, alpha=_RESTLESS_FACTOR), FAINTEST, 0, cv2.THRESH_TOZERO
        )
        return cv2.compare(cv2.absdiff(grey, cv2.extractChannel(expected, 0)), limit, cv2.CMP_GE)
