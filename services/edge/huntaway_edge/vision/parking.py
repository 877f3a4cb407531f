"""An object that stands still joins the background, so that it does not stick to all that passes it."""

import cv2

from huntaway_edge.vision.background import Background
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.changes import likeness
from huntaway_edge.vision.frames import Frame

_SAME_LOOK = 0.8
# The light will be different by evening, so this often, the look takes in this share of the present one.
_REFRESH_SECONDS, _REFRESH_SHARE = 10, 0.2


class Parking:
    def __init__(self, frame: Frame, box: Box, background: Background) -> None:
        self._background = background
        self._place = frame.in_small(box.grown(2 * frame.cell))
        patch = frame.small[self._place.slices]
        self._ground = background.replace(self._place, patch)
        self._look, self._refreshed = cv2.extractChannel(patch, 0), frame.seconds

    def looks_the_same(self, frame: Frame) -> bool:
        look = cv2.extractChannel(frame.small[self._place.slices], 0)
        same = likeness(look, self._look) >= _SAME_LOOK
        if same and frame.seconds - self._refreshed >= _REFRESH_SECONDS:
            self._look = cv2.addWeighted(self._look, 1 - _REFRESH_SHARE, look, _REFRESH_SHARE, 0)
            self._refreshed = frame.seconds
        return same

    def leave(self) -> None:
        """With its ground restored, all of the object stands out again, and not only the part that moved."""
        self._background.replace(self._place, self._ground)
