"""Finding near-duplicates. Close features only suggest a pair; the pixels decide.

A cracked part looks much like a good one to any backbone, and it differs in only a few pixels. So two
pictures match only if, once aligned, no small patch of either shows something that the other lacks. An
animal at night, or one with the colours of the ground, passes that test. So no patch may differ by much more
than the rest of the two do, either.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from huntaway.learning.arrays import Flags, Floats

Pixels = NDArray[np.uint8]
Array = NDArray[Any]

_LEAST_COSINE = 0.7
# Features are centred on the pool. If it is little but repeats, they are noise, and no cosine rules a pair
# out.
_FEW_ROWS = 150
_TRIES = 2
_ROWS_AT_ONCE = 512
COMPARING_SIDE, _ALIGNING_SIDE, _LEAST_SIDE = 320, 64, 16
_MOST_STRETCH, _MOST_WARP, _MOST_GAIN = 1.15, 0.12, 1.3
_LEAST_CORRELATION = 0.95
# In levels, over 3 x 3 pixels, beyond what a shift of one pixel explains. Sensor noise stays below it. JPEG's
# error grows with the contrast nearby.
_MOST_DIFFERENCE, _SHARE_OF_CONTRAST = 7, 0.12
# In multiples of a pair's usual difference, which is taken to be at least so many levels. Tuned on the trail
# camera's training blocks, where the faintest squirrel gives 5, and nine in ten empty pairs less than 3.5.
_MOST_UNUSUAL, _LEAST_USUAL = 4.5, 0.4
# Where contrast is full, this much is allowed besides, so that the time printed on a picture may change.
_LEVELS_OF_PRINT = 100


def find(features: Floats, new: Flags, picture: Callable[[int], Pixels | None]) -> Iterator[tuple[int, int]]:
    """Pairs of a new row and its leader, which is an old row, or an earlier new one that has no leader."""
    rows = np.argsort(new, kind="stable")
    ordered = features[rows]
    leaders = np.arange(len(rows))
    least = _LEAST_COSINE if len(rows) > _FEW_ROWS else -np.inf
    look = lru_cache(_ROWS_AT_ONCE)(lambda place: picture(int(rows[place])))
    for start in range(len(rows) - int(new.sum()), len(rows), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        for place, cosines in enumerate(ordered[start:end] @ ordered[:end].T, start):
            close = np.flatnonzero(cosines[:place] >= least)
            # A sample is compared with the leader itself, so that a chain of small changes is not one group.
            for leader in list(dict.fromkeys(leaders[close[np.argsort(-cosines[close])]].tolist()))[:_TRIES]:
                first, second = look(leader), look(place)
                if first is not None and second is not None and same_picture(first, second):
                    leaders[place] = leader
                    yield int(rows[place]), int(rows[leader])
                    break


def same_picture(first: Pixels, second: Pixels) -> bool:
    """Whether they differ by no more than a small shift or zoom, a change of exposure, and noise."""
    stretch = np.divide(first.shape[:2], second.shape[:2])
    if max(stretch.max(), 1 / stretch.min()) > _MOST_STRETCH:
        return False
    small = size_within(first, _ALIGNING_SIDE)
    thumbnails = _resized(first, small), _resized(second, small)
    warp = _alignment(*thumbnails)
    if warp is None:
        return np.array_equal(first, second)
    size = size_within(first, COMPARING_SIDE)
    zoom = np.divide(size, small)
    # Most pairs differ even as thumbnails, which is much cheaper to see.
    return _match(*thumbnails, warp) and _match(
        _resized(first, size), _resized(second, size), zoom[:, np.newaxis] * warp / (*zoom, 1)
    )


def _resized(pixels: Pixels, size: tuple[int, int]) -> Array:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32)


def size_within(pixels: Pixels, longest_side: int) -> tuple[int, int]:
    shrink = min(longest_side / max(pixels.shape[:2]), 1)
    return max(round(pixels.shape[1] * shrink), _LEAST_SIDE), max(
        round(pixels.shape[0] * shrink), _LEAST_SIDE
    )


def _alignment(one: Array, other: Array) -> Array | None:
    """The (2, 3) map from places in one to those in the other, if a slight one fits."""
    still = np.eye(2, 3, dtype=np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
    try:
        correlation, warp = cv2.findTransformECC(
            one[..., 1], other[..., 1], still.copy(), cv2.MOTION_AFFINE, until
        )
    except cv2.error:
        return None  # blank, or unrelated
    slight = np.abs((warp - still) / (1, 1, max(one.shape))).max() <= _MOST_WARP
    return warp if slight and correlation >= _LEAST_CORRELATION else None


def _match(one: Array, other: Array, warp: Array) -> bool:
    size = one.shape[1::-1]
    backwards = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    other = cv2.warpAffine(other, warp, size, flags=backwards, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(one.shape[:2], np.uint8), warp, size, flags=cv2.WARP_INVERSE_MAP)
    shared = cv2.erode(covered, np.ones((5, 5), np.uint8), borderValue=(0,))
    gain = (sum(cv2.mean(one, shared)) + 1) / (sum(cv2.mean(other, shared)) + 1)
    if max(gain, 1 / gain) > _MOST_GAIN:
        return False
    # Brightening clips at white, so both are compared as the brighter would show them.
    one, other = np.minimum(one * max(1 / gain, 1), 255), np.minimum(other * max(gain, 1), 255)
    return not (
        _stands_out(one, other, shared) or _stands_out(other, one, shared) or _unusual(one, other, shared)
    )


def _stands_out(picture: Array, reference: Array, within: Array) -> bool:
    near, wide = np.ones((3, 3), np.uint8), np.ones((9, 9), np.uint8)
    beyond = picture - np.clip(picture, cv2.erode(reference, near), cv2.dilate(reference, near))
    contrast = cv2.morphologyEx(reference, cv2.MORPH_GRADIENT, wide)
    excess = np.abs(cv2.blur(beyond, (3, 3))) - _SHARE_OF_CONTRAST * contrast
    return bool(((excess > _MOST_DIFFERENCE) & (within[..., np.newaxis] > 0)).any())


def _unusual(one: Array, other: Array, within: Array) -> bool:
    """Whether a patch differs by much more than noise makes the others differ."""
    # A thumbnail has too few patches to tell what is usual.
    if max(within.shape) <= _ALIGNING_SIDE or not within.any():
        return False
    one, other = (cv2.cvtColor(each.astype(np.float32), cv2.COLOR_RGB2GRAY) for each in (one, other))
    difference = cv2.blur(np.abs(cv2.blur((one - other) * within, (3, 3))), (5, 5))[within > 0]
    contrast = cv2.morphologyEx((one + other) / 2, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8))[within > 0]
    usual = max(np.median(difference[::7]), _LEAST_USUAL)
    # Edges are noisier than the rest.
    expected = usual * np.sqrt(np.maximum(contrast / (np.median(contrast[::7]) + 1), 1))
    return bool((difference > _MOST_UNUSUAL * expected + _LEVELS_OF_PRINT * (contrast / 255) ** 2).any())
