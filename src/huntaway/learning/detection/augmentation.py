"""Making many training pictures from a few dozen frames of one fixed view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from huntaway.learning.arrays import Floats, Pixels
from huntaway.learning.detection import maps
from huntaway.learning.detection.boxes import Boxes, areas, intersections
from huntaway.learning.detection.examples import Example

SIDE = 192
_MOST_ZOOM, _MOST_GAIN, _MOST_TINT, _MOST_OFFSET = 1.5, 1.35, 1.12, 20
_AIMED_SHARE = 0.6
_MOST_PASTED = 4
# An object with less of it in view need not be found.
_LEAST_IN_VIEW = 0.4
_LEVELS_OF_AN_OBJECT = 18


@dataclass(frozen=True)
class _Cutout:
    pixels: Pixels
    opacity: Floats
    box: Boxes


class Augmenter:
    """Crops, relights, and pastes objects from other frames, to make more crowds and clothes."""

    def __init__(self, examples: Sequence[Example], kinds: int) -> None:
        """The examples are of one size, and their boxes are in pixels."""
        self._examples, self._kinds = examples, kinds
        background = _background_of(examples)
        self._cutouts = [cutout for each in examples for cutout in _cutouts(each, background)]

    def batch(self, size: int, seed: int) -> tuple[Pixels, Floats]:
        rng = np.random.default_rng(seed)
        pictures, boxes = zip(*(self._picture(rng) for _ in range(size)), strict=True)
        return np.stack(pictures), np.stack([maps.targets(each, self._kinds, SIDE) for each in boxes])

    def _picture(self, rng: np.random.Generator) -> tuple[Pixels, Boxes]:
        example = self._examples[int(rng.integers(len(self._examples)))]
        size = np.array(example.pixels.shape[1::-1])
        zoom = _MOST_ZOOM ** rng.uniform(-1, 1) * 1.1 ** rng.uniform(-1, 1, 2)
        middle = rng.uniform(0, size)
        if len(example.boxes) and rng.random() < _AIMED_SHARE:
            # Large objects are few, and take the most learning.
            sides = np.sqrt(areas(example.boxes.corners), dtype=float) + 1
            aim = rng.choice(example.boxes.corners, p=sides / sides.sum())
            middle = (aim[:2] + aim[2:]) / 2 + rng.uniform(-0.4, 0.4, 2) * SIDE
        shift = -(middle * zoom - SIDE / 2).clip(0, (size * zoom - SIDE).clip(0))
        warp = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])
        picture = np.asarray(cv2.warpAffine(example.pixels, warp, (SIDE, SIDE)), np.uint8)
        boxes = _in_view(example.boxes.placed(tuple(zoom), tuple(shift)))
        for _ in range(rng.integers(_MOST_PASTED + 1) if self._cutouts else 0):
            boxes = _paste(picture, boxes, self._cutouts[rng.integers(len(self._cutouts))], rng)
        if rng.random() < 0.5:
            picture, mirrored = picture[:, ::-1], boxes.placed((-1, 1), (SIDE, 0))
            boxes = replace(mirrored, corners=mirrored.corners[:, [2, 1, 0, 3]])
        return _relit(picture, _MOST_TINT, rng), boxes


def _background_of(examples: Sequence[Example]) -> Pixels:
    """Each pixel's median."""
    return np.asarray(np.median([each.pixels for each in examples], axis=0), np.uint8)


def _cutouts(example: Example, background: Pixels) -> list[_Cutout]:
    """Those of its objects that stand alone, and stand out from the background."""
    boxes, found = example.boxes, []
    shared = intersections(boxes.corners, boxes.corners[boxes.scores >= maps.SURE]).sum(axis=1)
    for row in np.flatnonzero((boxes.scores >= maps.SURE) & (shared < 1.15 * areas(boxes.corners))):
        left, top, right, bottom = np.rint(boxes.corners[row]).astype(int).clip(0)
        pixels = example.pixels[top:bottom, left:right]
        if min(pixels.shape[:2]) < maps.CELL or max(pixels.shape[:2]) > 0.75 * SIDE:
            continue
        differs = cv2.absdiff(pixels, background[top:bottom, left:right]).max(axis=2) > _LEVELS_OF_AN_OBJECT
        mask = cv2.morphologyEx(differs.astype(np.float32), cv2.MORPH_CLOSE, np.ones((3, 3)))
        if mask.mean() > 0.3:
            opacity = np.asarray(cv2.GaussianBlur(mask, (3, 3), 0.5), np.float32)
            found.append(_Cutout(pixels, opacity, boxes[np.array([row])].placed((1, 1), (-left, -top))))
    return found


def _paste(picture: Pixels, boxes: Boxes, cutout: _Cutout, rng: np.random.Generator) -> Boxes:
    height, width = cutout.opacity.shape
    place = rng.uniform(0, (SIDE - width, SIDE - height))
    if len(boxes) and rng.random() < 0.5:  # beside another, as telling neighbours apart is the hard part
        place = boxes.corners[rng.integers(len(boxes)), :2] + rng.uniform(-1, 1, 2) * (width, height / 3)
    x, y = place.clip(0, (SIDE - width, SIDE - height)).astype(int).tolist()
    pasted = cutout.box.placed((1, 1), (x, y))
    if (intersections(boxes.corners, pasted.corners)[:, 0] > 0.6 * areas(boxes.corners)).any():
        return boxes
    pixels = _relit(cutout.pixels[..., rng.permutation(3)], _MOST_TINT, rng)
    under = picture[y : y + height, x : x + width]
    under[:] = cv2.blendLinear(pixels, under, cutout.opacity, 1 - cutout.opacity)
    return boxes + pasted


def _in_view(boxes: Boxes) -> Boxes:
    corners = boxes.corners.clip(0, SIDE)
    shown = areas(corners) / areas(boxes.corners).clip(1e-6)
    return Boxes(corners, boxes.kinds, boxes.scores * (shown >= _LEAST_IN_VIEW))[shown > 0]


def _relit(picture: Pixels, most_tint: float, rng: np.random.Generator) -> Pixels:
    gains = _MOST_GAIN ** rng.uniform(-1, 1) * most_tint ** rng.uniform(-1, 1, 3)
    levels = np.arange(256)[:, np.newaxis] * gains + rng.uniform(-_MOST_OFFSET, _MOST_OFFSET)
    return np.asarray(cv2.LUT(picture, levels.clip(0, 255).astype(np.uint8)[np.newaxis]), np.uint8)
