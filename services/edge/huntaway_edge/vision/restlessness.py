"""How much each pixel usually changes from frame to frame. Leaves and water never rest."""

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway_edge.vision.changes import FAINTEST

# A pixel must differ from the background by this many times its usual change.
_FACTOR = 4
_LEVELS_PER_SECOND = 0.5


class Restlessness:
    """Works on the grey of `Frame.small`."""

    def __init__(self, first: MatLike) -> None:
        self._previous = cv2.extractChannel(first, 0)
        self._usual: MatLike = np.zeros(self._previous.shape, np.float32)

    def exceeded(self, picture: MatLike, expected: MatLike, elapsed: float) -> MatLike:
        """Learn from the picture. Returns 255 where restlessness does not explain how it differs."""
        grey, usual = cv2.extractChannel(picture, 0), cv2.convertScaleAbs(self._usual)
        rising = cv2.compare(cv2.absdiff(grey, self._previous), usual, cv2.CMP_GT).astype(np.float32)
        # Equal steps up and down settle on the median, which passing traffic does not move.
        step = _LEVELS_PER_SECOND * min(elapsed, 1)
        self._usual = np.abs(cv2.addWeighted(self._usual, 1, rising, 2 * step / 255, -step))
        self._previous = grey
        # A calm pixel has no limit here, as it may differ in colour alone.
        _, limit = cv2.threshold(cv2.convertScaleAbs(usual, alpha=_FACTOR), FAINTEST, 0, cv2.THRESH_TOZERO)
        return cv2.compare(cv2.absdiff(grey, cv2.extractChannel(expected, 0)), limit, cv2.CMP_GE)
