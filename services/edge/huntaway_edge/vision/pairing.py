"""Which blob is which object."""

import math
from collections.abc import Mapping, Sequence

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.moving_object import MovingObject

# A blob that overlaps nothing may still be a fast object: within this many of its sizes, in each second.
_SIZES_PER_SECOND = 15
# No object shrinks to this share of its size in one frame. Such a blob is a mark that it has left behind.
_LEAST_REMNANT = 0.25


def joined(blobs: Sequence[Box]) -> list[Box]:
    """A blob that lies mostly within a larger one's box, or close by a much larger one, is part of it."""
    wholes: list[Box] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area):
        index = next((i for i, whole in enumerate(wholes) if _is_part(blob, whole)), None)
        if index is None:
            wholes.append(blob)
        else:
            wholes[index] |= blob
    return wholes


def pair(
    expected: Mapping[MovingObject, Box], blobs: Sequence[Box], elapsed: float
) -> dict[MovingObject, Box]:
    """Give each object at most one blob, the best fits first."""
    fits = []
    for each, place in expected.items():
        # Until its speed is known, an object may be anywhere near.
        reach = place.side * (1 + (_SIZES_PER_SECOND * elapsed if each.end == each.start else 0))
        for blob in blobs:
            if not place.gap(blob) and (overlap := place.overlap(blob)):
                if each.confirmed and blob.side < _LEAST_REMNANT * place.side:
                    continue
                fits.append((overlap * (2 if each.confirmed else 1), each, blob))
            elif (distance := math.dist(place.centre, blob.centre)) < reach and 0.5 < blob.side / max(
                place.side, 1
            ) < 2:
                fits.append((-distance, each, blob))
    paired: dict[MovingObject, Box] = {}
    for _, each, blob in sorted(fits, key=lambda fit: -fit[0]):
        if each not in paired and blob not in paired.values():
            paired[each] = blob
    return paired


def _is_part(blob: Box, whole: Box) -> bool:
    return blob.share_in(whole) > 0.5 or (blob.area < whole.area / 3 and blob.gap(whole) < whole.side / 12)
