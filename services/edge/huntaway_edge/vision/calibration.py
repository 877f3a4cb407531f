"""A picture of nothing in particular, to learn how many votes a cascade gives to chance."""

import cv2
import numpy as np

from huntaway.images import Pixels

_SIDE, _SHAPES = 512, 6_000
_SMALLEST, _LARGEST = 3.0, 60.0


def clutter() -> Pixels:
    """Overlapping shapes of all sizes, whose statistics are close to a photo's: the "dead leaves" model."""
    rng, picture = np.random.default_rng(0), np.full((_SIDE, _SIDE), 128, np.uint8)
    # With sizes drawn so, each octave covers as much as any other.
    sizes = rng.uniform(_LARGEST**-2, _SMALLEST**-2, (_SHAPES, 1)) ** -0.5 * rng.uniform(
        0.7, 2.8, (_SHAPES, 2)
    )
    centres, greys = rng.uniform(0, _SIDE, (_SHAPES, 2)), rng.integers(256, size=_SHAPES)
    # Half are upright, as so much of the built world is.
    angles = rng.uniform(0, 180, _SHAPES) * rng.integers(2, size=_SHAPES)
    for number, (centre, size, angle, grey) in enumerate(
        zip(centres.tolist(), sizes.tolist(), angles.tolist(), greys.tolist(), strict=True)
    ):
        if number % 2:
            cv2.ellipse(picture, (centre, size, angle), grey, cv2.FILLED)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints((centre, size, angle)).astype(np.int32), grey)
    return np.asarray(cv2.cvtColor(cv2.GaussianBlur(picture, (0, 0), 0.8), cv2.COLOR_GRAY2RGB), np.uint8)
