"""Telling a thing from a change of light, and from the ground uncovered by a thing that has left."""

from enum import Enum, auto

import cv2
import numpy as np
from cv2.typing import MatLike

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.changes import NEIGHBOURS, Change, likeness

_FEWEST_PIXELS = 9
# An edge is at least this steep, in levels across three pixels. The border of a pool of light is not.
_FAINTEST_EDGE = 8
# Noise alone makes everything steeper by about this many times its median.
_NOISE_STEEPNESS = 4.5
# What was an object a moment ago needs only this share of that to go on being one.
_LENIENCE = 0.5
# An outline this much clearer in the background than in the picture belongs to something that has left.
_GHOST_RATIO = 1.5
# A patch whose pattern matches the background this well is the background, in other light.
_SAME_PATTERN = 0.85


class Cause(Enum):
    OBJECT = auto()
    GHOST = auto()  # the background holds something that has left
    LIGHT = auto()  # or noise


def cause_of(outline: MatLike, picture: MatLike, change: Change, occupied: MatLike) -> Cause:
    """`outline` is a contour of `change.mask`. `occupied` marks where objects were a moment ago."""
    box = Box(*cv2.boundingRect(outline))
    if box.area < _FEWEST_PIXELS:
        return Cause.LIGHT
    around = box.grown(2).within((picture.shape[1], picture.shape[0]))
    seen, expected = picture[around.slices], change.expected[around.slices]
    shape = np.zeros((around.height, around.width), np.uint8)
    cv2.drawContours(shape, [outline], 0, 255, cv2.FILLED, offset=(-around.x, -around.y))
    rim, inside = _steepness(shape), shape > 0
    seen_edges, expected_edges = _steepness(seen), _steepness(expected)

    if max(cv2.mean(expected_edges, rim)) > _GHOST_RATIO * max(cv2.mean(seen_edges, rim)):
        return Cause.GHOST
    seen_grey, expected_grey = seen[..., 0][inside], expected[..., 0][inside]
    if likeness(seen_grey, expected_grey) >= _SAME_PATTERN:
        return Cause.LIGHT
    faintest = _FAINTEST_EDGE + _NOISE_STEEPNESS * change.noise
    if occupied[around.slices][inside].mean() > 255 / 2:
        faintest *= _LENIENCE
    if max(cv2.mean(_steepness(cv2.absdiff(seen, expected)), rim)) >= faintest:
        return Cause.OBJECT
    # A thing's own shadow softens its outline. But light only scales the edges that were there: it adds none.
    gain = max(float(seen_grey.mean() / (expected_grey.mean() + 1)), 1)
    new_edges = (seen_edges[inside] > 1.5 * (faintest + gain * expected_edges[inside])).any(axis=1)
    return Cause.OBJECT if np.count_nonzero(new_edges) > cv2.arcLength(outline, True) else Cause.LIGHT


def _steepness(image: MatLike) -> MatLike:
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, NEIGHBOURS)
