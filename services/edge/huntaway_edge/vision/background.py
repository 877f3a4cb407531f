"""What the scene looks like when it is empty, and so what stands in front of it now."""

import math

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.changes import FAINTEST, NEIGHBOURS, Change, compare
from huntaway_edge.vision.outlines import Cause, cause_of
from huntaway_edge.vision.restlessness import Restlessness

# The background follows slow changes with this time constant, except behind objects.
_MEMORY_SECONDS = 2.0
# A picture that has not changed is not checked again for this long.
_IDLE_SECONDS = 1.0
# No object arrives so suddenly as to cover this much more of the picture from one frame to the next.
_NEW_SCENE_SHARE = 0.4
_FULL_SHARE = 0.85
# A patch that does not move is scenery if it matches the background this well, within a few pixels.
_SAME_SCENERY, _SHIFT = 0.75, 3
# The light has changed if it has on this share of the picture, or everywhere by this factor.
_RELIT_SHARE, _NEW_LIGHT_GAIN = 0.01, 1.3
_MOST_BLOBS = 100
_HELD_MARGIN = 0.1  # of an object's size


class Background:
    """Works on `Frame.small`, and all its boxes are in those pixels."""

    def __init__(self, first: MatLike, unmasked: MatLike) -> None:
        self.size = first.shape[1], first.shape[0]
        self._unmasked = unmasked
        self._model = first.astype(np.float32)
        self._occupied = np.zeros(first.shape[:2], np.uint8)
        self._restlessness = Restlessness(first)
        self._checked = first
        self._blobs: list[Box] | None = []
        self.outlines: list[MatLike] = []  # of the blobs
        self._idle = 0.0
        self._since_new_light = math.inf

    def blobs(self, picture: MatLike, elapsed: float) -> list[Box] | None:
        """The things in front of the background. None if the whole scene has changed, and is learnt anew."""
        self._idle += elapsed
        self._since_new_light += elapsed
        unchanged = cv2.norm(picture, self._checked, cv2.NORM_INF) <= FAINTEST
        if self._blobs is None or not unchanged or self._idle >= _IDLE_SECONDS:
            self._blobs = self._check(picture, elapsed)
            self._checked, self._idle = picture, 0
        return self._blobs

    @property
    def settled(self) -> bool:
        """False for a while after the light has changed, when patches stand out that are no objects."""
        return self._since_new_light > 2 * _MEMORY_SECONDS

    def resembles(self, picture: MatLike, box: Box) -> bool:
        """Whether the box shows only scenery: a shadow that has lifted, a chair that was nudged."""
        # The edge of the frame is left out, as what lies there may have shifted in from outside.
        box = box.grown(2).pushed_into(Box(0, 0, *self.size).grown(-_SHIFT))
        if not box.area:
            return False
        ground = self._model[box.grown(_SHIFT).within(self.size).slices][..., 0]
        patch = picture[box.slices][..., 0].astype(np.float32)
        return bool(cv2.matchTemplate(ground, patch, cv2.TM_CCOEFF_NORMED).max() >= _SAME_SCENERY)

    def replace(self, box: Box, patch: MatLike) -> MatLike:
        """Take the patch to be the background within the box. Returns what was there."""
        old = self._model[box.slices].copy()
        self._model[box.slices] = patch
        self._blobs = None
        return old

    def _check(self, picture: MatLike, elapsed: float) -> list[Box] | None:
        model = cv2.convertScaleAbs(self._model)
        change = compare(model, picture, self._occupied)
        occupied_share = cv2.countNonZero(self._occupied) / self._occupied.size
        if change.share > min(occupied_share + _NEW_SCENE_SHARE, _FULL_SHARE):
            self._model[:], self._occupied[:] = picture, 0
            return None

        outlines: dict[Cause, list[MatLike]] = {cause: [] for cause in Cause}
        for outline in self._outlines(picture, change, elapsed):
            outlines[cause_of(outline, picture, change, self._occupied)].append(outline)
        relit_share = sum(map(cv2.contourArea, outlines[Cause.LIGHT])) / change.mask.size
        gain = (cv2.mean(change.expected)[0] + 1) / (cv2.mean(model)[0] + 1)
        if relit_share > _RELIT_SHARE or max(gain, 1 / gain) > _NEW_LIGHT_GAIN:
            self._since_new_light = 0
        self.outlines = outlines[Cause.OBJECT]
        boxes = [Box(*cv2.boundingRect(outline)) for outline in self.outlines]
        self._learn(picture, change.expected, boxes, outlines[Cause.GHOST])
        return boxes

    def _outlines(self, picture: MatLike, change: Change, elapsed: float) -> list[MatLike]:
        unusual = self._restlessness.exceeded(picture, change.expected, elapsed)
        mask = cv2.morphologyEx(
            cv2.bitwise_and(change.mask, unusual, mask=self._unmasked), cv2.MORPH_CLOSE, NEIGHBOURS
        )
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return sorted(outlines, key=cv2.contourArea, reverse=True)[:_MOST_BLOBS]

    def _learn(self, picture: MatLike, expected: MatLike, objects: list[Box], ghosts: list[MatLike]) -> None:
        self._occupied[:] = 0
        for box in objects:
            # The whole box, as parts of an object that happen to match the background must not be learnt.
            self._occupied[box.grown(2 + _HELD_MARGIN * box.side).within(self.size).slices] = 255
        if ghosts:
            # Left to fade, a ghost would soon be too faint to be known for one.
            uncovered = cv2.drawContours(np.zeros_like(self._occupied), ghosts, -1, 255, cv2.FILLED)
            uncovered = cv2.subtract(cv2.dilate(uncovered, NEIGHBOURS, iterations=3), self._occupied)
            cv2.add(self._model, cv2.subtract(picture, expected, dtype=cv2.CV_32F), self._model, uncovered)
        # Behind an object, the best guess at the background is the old one in the new light.
        target = cv2.copyTo(expected, self._occupied, picture.copy())
        cv2.accumulateWeighted(target, self._model, 1 - math.exp(-self._idle / _MEMORY_SECONDS))
