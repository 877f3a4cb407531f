"""Recognising a picture that was forwarded a short while ago."""

from collections import deque
from itertools import islice

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway import images
from huntaway.images import Pixels
from huntaway.learning.near_duplicates import COMPARING_SIDE, same_picture, size_within

_REMEMBERED = 500
_SIDE = 32
# No part of two thumbnails may differ by more than this. A mean would let a small defect pass for a repeat.
_LARGEST_DIFFERENCE = 6
# A small animal does not show in a thumbnail, so the latest that match are compared in detail.
_TRIES = 3


class Repeats:
    def __init__(self) -> None:
        # Newest first: a thumbnail, and a small JPEG file.
        self._remembered: deque[tuple[MatLike, bytes]] = deque(maxlen=_REMEMBERED)

    def __contains__(self, pixels: Pixels) -> bool:
        new = _thumbnail(pixels)
        alike = (
            file for old, file in self._remembered if cv2.norm(new, old, cv2.NORM_INF) <= _LARGEST_DIFFERENCE
        )
        if not (files := list(islice(alike, _TRIES))):
            return False
        picture = images.decode(_small_file(pixels))
        return any(same_picture(images.decode(file), picture) for file in files)

    def add(self, pixels: Pixels) -> None:
        self._remembered.appendleft((_thumbnail(pixels), _small_file(pixels)))


def _small_file(pixels: Pixels) -> bytes:
    small = cv2.resize(pixels, size_within(pixels, COMPARING_SIDE), interpolation=cv2.INTER_AREA)
    return images.encode_jpeg(np.asarray(small, np.uint8))


def _thumbnail(pixels: Pixels) -> MatLike:
    return cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
