"""Finding near-duplicates. Close features only suggest a pair; the pixels decide.

A cracked part looks much like a good one to any backbone, and it differs in only a few pixels. So two
pictures match only if, once aligned, no small patch of either shows something that the other lacks.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from huntaway.learning.arrays import Floats, Ints

Pixels = NDArray[np.uint8]

_LEAST_COSINE = 0.7
_TRIES = 2
_ROWS_AT_ONCE = 512
_LONGEST_SIDE = 320
_MOST_STRETCH = 1.15
_MOST_SHIFT = 0.1  # of a side
_MOST_GAIN = 1.25
# In grey levels, over 3 x 3 pixels, beyond what a shift of one pixel explains. JPEG and sensor noise stay
# below it.
_MOST_DIFFERENCE = 6


def find(
    features: Floats, new: Ints, known: Ints, picture: Callable[[int], Pixels | None]
) -> Iterator[tuple[int, int]]:
    """Pairs of a new row and its leader, which is a known row or an earlier new one that has no leader."""
    rows = np.concatenate([known, new])
    ordered = features[rows]
    leaders = np.arange(len(rows))
    look = lru_cache(_ROWS_AT_ONCE)(lambda place: picture(int(rows[place])))
    for start in range(len(known), len(rows), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        for place, cosines in enumerate(ordered[start:end] @ ordered[:end].T, start):
            close = np.flatnonzero(cosines[:place] >= _LEAST_COSINE)
            # A sample is compared with the leader itself, so that a chain of small changes is not one group.
            for leader in list(dict.fromkeys(leaders[close[np.argsort(-cosines[close])]].tolist()))[:_TRIES]:
                first, second = look(leader), look(place)
                if first is not None and second is not None and same_picture(first, second):
                    leaders[place] = leader
                    yield int(rows[place]), int(rows[leader])
                    break


def same_picture(first: Pixels, second: Pixels) -> bool:
    """Whether they differ by no more than a small shift, a change of exposure, and noise."""
    stretch = np.divide(first.shape[:2], second.shape[:2])
    if max(stretch.max(), 1 / stretch.min()) > _MOST_STRETCH or min(*first.shape[:2], *second.shape[:2]) < 8:
        return False
    shrink = min(_LONGEST_SIDE / max(first.shape), 1)
    one, other = (
        cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA).astype(np.float32)
        for pixels in (first, second)
    )
    margin_y, margin_x = (max(round(side * _MOST_SHIFT), 1) for side in other.shape[:2])
    middle = other[margin_y:-margin_y, margin_x:-margin_x]
    if min(middle.shape[:2]) < 4 or np.greater(middle.shape, one.shape).any():
        return False
    fits = cv2.matchTemplate(one[..., 1], middle[..., 1], cv2.TM_CCOEFF_NORMED)
    y, x = np.subtract(np.unravel_index(fits.argmax(), fits.shape), (margin_y, margin_x))
    one, other = one[max(y, 0) :, max(x, 0) :], other[max(-y, 0) :, max(-x, 0) :]
    height, width = np.minimum(one.shape[:2], other.shape[:2])
    one, other = one[:height, :width], other[:height, :width]
    gain = (float(one.mean()) + 1) / (float(other.mean()) + 1)
    if max(gain, 1 / gain) > _MOST_GAIN:
        return False
    # Brightening clips at white, so both are compared as the brighter would show them.
    one, other = np.minimum(one * max(1 / gain, 1), 255), np.minimum(other * max(gain, 1), 255)
    return _within(one, other) and _within(other, one)


def _within(picture: Floats, reference: Floats) -> bool:
    around = np.ones((3, 3), np.uint8)
    beyond = picture - np.clip(picture, cv2.erode(reference, around), cv2.dilate(reference, around))
    return bool(np.abs(cv2.blur(beyond, (3, 3)))[1:-1, 1:-1].max() <= _MOST_DIFFERENCE)
