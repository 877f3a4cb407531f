"""Finding the subject of a still from a fixed camera, with the neighbouring stills as its background.

The constants were tuned on the training blocks of the `trail` benchmark.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway.images import Pixels
from huntaway.learning.arrays import Floats
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.zones import Zones

_SIDE, _CELL = 128, 16
# One scene repeats its finest grain in most of the picture. Parts that only look alike, each shown in the
# same pose, reach 0.57.
SAME_SCENE = 0.62
# Neighbours are in a still's own light if they differ from it by at most this many times the least.
_SAME_LIGHT = 2.0
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 2, 8
# A pixel belongs to the subject if it differs from all but this share of the neighbours.
_LINGERING = 0.34
# In times the noise: what a subject must reach somewhere, and what still belongs to it.
_CORE, _FRINGE = 6.0, 3.5
_LEAST_NOISE = 0.8
_FEWEST_CORE_PIXELS = 4
# Trail cameras print the time in a strip this high, along the top or the bottom.
_STRIP = 0.06
_LEVELS = (16 * np.sqrt(np.arange(256) + 4)).astype(np.float32)


class Still:
    def __init__(self, pixels: Pixels) -> None:
        self.size = pixels.shape[1], pixels.shape[0]
        small = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        # Under a square root, a sensor's noise is about the same in the dark and the light.
        self.levels: MatLike = cv2.GaussianBlur(cv2.LUT(small, _LEVELS), (3, 3), 0)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
        grain = grey - cv2.blur(grey, (3, 3))
        grain /= np.sqrt(np.abs(cv2.blur(grain * grain, (7, 7))) + 0.1)
        cells = grain.reshape(_SIDE // _CELL, _CELL, -1, _CELL).swapaxes(1, 2).reshape(-1, _CELL**2)
        self._grain = cells / np.sqrt(np.square(cells).sum(axis=1, keepdims=True) + 5)

    def likeness(self, other: "Still") -> float:
        """Near 1 for one scene, whatever its exposure, and near 0 for unrelated photos."""
        if self.size != other.size:
            return 0
        return float(np.median(np.einsum("ij,ij->i", self._grain, other._grain)))

    def is_copy_of(self, other: "Still") -> bool:
        return np.array_equal(self.levels, other.levels)

    def distance(self, other: "Still") -> float:
        """How much the light differs. A subject that covers less than half has no part in it."""
        return float(np.median(cv2.absdiff(self.levels[::4, ::4], other.levels[::4, ::4])))


@dataclass(frozen=True)
class Subject:
    box: Box  # in the still's pixels
    strength: float  # grows with its size and its contrast


def subject_of(still: Still, neighbours: Sequence[Still], zones: Zones) -> Subject | None:
    """What stands out the most from stills of the same scene, if anything does."""
    ranked = sorted(((still.distance(each), each) for each in neighbours), key=lambda pair: pair[0])
    limit = _SAME_LIGHT * max(ranked[0][0], _LEAST_NOISE)
    count = min(max(sum(distance <= limit for distance, _ in ranked), _FEWEST_NEIGHBOURS), _MOST_NEIGHBOURS)
    differences = np.sort([_difference(still, each) for _, each in ranked[:count]], axis=0)
    difference = differences[int(_LINGERING * len(differences))]
    difference /= max(float(np.median(difference)), _LEAST_NOISE)
    strip = round(_STRIP * _SIDE)
    difference[:strip] = difference[-strip:] = 0
    difference[zones.unmasked((_SIDE, _SIDE)) == 0] = 0

    fringe = cv2.morphologyEx(
        (difference > _FRINGE).view(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)
    )
    count, parts, extents, centres = cv2.connectedComponentsWithStats(fringe)
    cores = np.bincount(parts[difference > _CORE], minlength=count)
    strengths = np.bincount(parts.ravel(), np.minimum(difference, 3 * _CORE).ravel(), count)
    xs, ys = np.nan_to_num(centres).astype(int).T
    strengths[(cores < _FEWEST_CORE_PIXELS) | (zones.admitted((_SIDE, _SIDE))[ys, xs] == 0)] = strengths[
        0
    ] = 0
    if not strengths.any():
        return None
    # Legs, or a herd, come in pieces.
    pieces = extents[strengths >= strengths.max() / 4, :4]
    (left, top), (right, bottom) = pieces[:, :2].min(axis=0), (pieces[:, :2] + pieces[:, 2:]).max(axis=0)
    across, down = still.size[0] / _SIDE, still.size[1] / _SIDE
    box = Box.between(left * across, top * down, right * across, bottom * down)
    return Subject(box, float(strengths.sum())) if box.area else None


def _difference(still: Still, other: Still) -> Floats:
    """For each pixel, once the other has been given the still's exposure and colour balance."""
    gains = np.median((still.levels[::4, ::4] / other.levels[::4, ::4]).reshape(-1, 3), axis=0)
    difference = cv2.absdiff(still.levels, cv2.transform(other.levels, np.diag(gains)))
    return np.asarray(cv2.blur(cv2.transform(difference, np.full((1, 3), 1 / 3)), (3, 3)), np.float32)
