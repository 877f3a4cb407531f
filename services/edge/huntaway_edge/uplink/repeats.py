"""Recognising a picture that was forwarded a short while ago."""

from collections import deque

import cv2
from cv2.typing import MatLike

from huntaway.images import Pixels

_REMEMBERED = 500
_SIDE = 32
# No part of two thumbnails may differ by more than this. A mean would let a small defect pass for a repeat.
_LARGEST_DIFFERENCE = 6


class Repeats:
    def __init__(self) -> None:
        self._thumbnails: deque[MatLike] = deque(maxlen=_REMEMBERED)

    def __contains__(self, pixels: Pixels) -> bool:
        new = _thumbnail(pixels)
        return any(cv2.norm(new, old, cv2.NORM_INF) <= _LARGEST_DIFFERENCE for old in self._thumbnails)

    def add(self, pixels: Pixels) -> None:
        self._thumbnails.append(_thumbnail(pixels))


def _thumbnail(pixels: Pixels) -> MatLike:
    return cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
