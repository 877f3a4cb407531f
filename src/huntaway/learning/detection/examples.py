"""The frames that a source's detector learns from, and the size at which it sees them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from huntaway.learning.arrays import Pixels
from huntaway.learning.detection import maps
from huntaway.learning.detection.boxes import Boxes, areas

# Frames are shrunk until the usual object has about this side, as the cost is in the pixels.
_OBJECT_SIDE = 24
_FEWEST_PIXELS, _MOST_PIXELS = 160 * 120, 640 * 384


@dataclass(frozen=True)
class Example:
    pixels: Pixels
    boxes: Boxes

    def resized(self, size: tuple[int, int]) -> "Example":
        """From boxes in fractions to boxes in pixels."""
        return Example(resized(self.pixels, size), self.boxes.placed(size))


def resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """By halves and then linearly, which is several times quicker than by area at an odd ratio."""
    while min(pixels.shape[1] / size[0], pixels.shape[0] / size[1]) > 2:
        pixels = np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(cv2.resize(pixels, size), np.uint8)


def working_size(examples: Sequence[Example]) -> tuple[int, int]:
    height, width = examples[-1].pixels.shape[:2]
    boxes = sum((each.boxes for each in examples), Boxes())
    shares = areas(boxes.corners[boxes.scores >= maps.SURE])
    usual = float(np.median(shares)) if len(shares) else 0
    pixels = max(min(_OBJECT_SIDE**2 / max(usual, 1e-9), _MOST_PIXELS, height * width), _FEWEST_PIXELS)
    factor = math.sqrt(pixels / (height * width)) / maps.SIDE_STEP
    return max(round(width * factor), 1) * maps.SIDE_STEP, max(round(height * factor), 1) * maps.SIDE_STEP
