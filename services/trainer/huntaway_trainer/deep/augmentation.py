"""Showing a picture a little differently each time.

There is no mirroring and no change of hue, as either may be the very thing that a task asks about.
"""

import cv2
import numpy as np

from huntaway.images import Pixels

# Pictures are kept at this size, so that zooming in doesn't blur them.
KEPT_SIDE = 288

_ZOOMS = (0.85, 1.5)
_MOST_STRETCH, _MOST_DEGREES, _MOST_SHIFT = 1.15, 15, 0.1
_MOST_GAIN, _MOST_OFFSET = 1.3, 25


def vary(picture: Pixels, rng: np.random.Generator, into: Pixels) -> None:
    """From one square to another. OpenCV lets go of Python's lock, so threads do this side by side."""
    kept, side = len(picture), len(into)
    zoom = np.exp(rng.uniform(*np.log(_ZOOMS))) * side / kept
    stretch = _MOST_STRETCH ** rng.uniform(-1, 1)
    angle = np.radians(rng.uniform(-_MOST_DEGREES, _MOST_DEGREES))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * zoom * (stretch**0.5, stretch**-0.5)
    middle = kept * (0.5 + rng.uniform(-_MOST_SHIFT, _MOST_SHIFT, 2))
    warp = np.column_stack([linear, side / 2 - linear @ middle])
    moved = cv2.warpAffine(picture, warp, (side, side), borderMode=cv2.BORDER_REFLECT)
    levels = (np.arange(256) - 128) * _MOST_GAIN ** rng.uniform(-1, 1) + 128
    cv2.LUT(moved, (levels + rng.uniform(-_MOST_OFFSET, _MOST_OFFSET)).clip(0, 255).astype(np.uint8), into)
