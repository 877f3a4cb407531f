"""Which parts of the picture matter. Points are fractions of its width and height, to suit any resolution."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway_edge.vision.boxes import Box, Size

Polygon = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Zones:
    # A finder need not search outside these, if there are any. An object's `Route` says whether it counts.
    zones: Sequence[Polygon] = ()
    # Nothing is looked for in these.
    masks: Sequence[Polygon] = ()

    def admit(self, box: Box, size: Size) -> bool:
        """Whether its centre is clear of the masks."""
        return all(cv2.pointPolygonTest(corners(each, size), box.centre, False) < 0 for each in self.masks)

    def unmasked(self, size: Size) -> MatLike:
        """255 where there is no mask, else 0."""
        return cv2.bitwise_not(_filled(self.masks, size))

    def admitted(self, size: Size) -> MatLike:
        """255 where objects are searched for, else 0."""
        unmasked = self.unmasked(size)
        return cv2.bitwise_and(unmasked, _filled(self.zones, size)) if self.zones else unmasked


def corners(polygon: Polygon, size: Size) -> MatLike:
    """In pixels. Two points stand for the rectangle between them."""
    if len(polygon) == 2:
        (left, top), (right, bottom) = polygon
        polygon = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return np.asarray(np.rint(np.multiply(polygon, size)), np.int32)


def _filled(polygons: Sequence[Polygon], size: Size) -> MatLike:
    image = np.zeros(size[::-1], np.uint8)
    for polygon in polygons:
        # One at a time: given several, OpenCV leaves a hole where they overlap.
        cv2.fillPoly(image, [corners(polygon, size)], 255)
    return image
