"""Judging a detector on frames that it did not learn from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from huntaway.learning.detection.boxes import Boxes, best_pairs, overlaps
from huntaway.learning.detection.maps import FOUND, SURE

_SAME_OBJECT = 0.5
# A detector that does worse than this would serve a camera no better than motion.
LEAST_F1 = 0.4


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    f1: float
    objects: int


def score(found: Sequence[Boxes], truth: Sequence[Boxes]) -> Score:
    """A doubtful box of the truth need not be found, and finding it is no mistake."""
    right = wrong = objects = 0
    for given, wanted in zip(found, truth, strict=True):
        given, sure = given[given.scores >= FOUND], wanted.scores >= SURE
        pairs = best_pairs(overlaps(given.corners, wanted.corners), _SAME_OBJECT)
        right += sum(bool(sure[column]) for _, column in pairs)
        wrong += len(given) - len(pairs)
        objects += int(sure.sum())
    precision, recall = right / max(right + wrong, 1), right / max(objects, 1)
    return Score(precision, recall, 2 * right / max(objects + right + wrong, 1), objects)


def is_worse(candidate: Score, live: Score | None) -> bool:
    """Than the live detector, by more than a standard error; or than motion, if none is live."""
    if live is None:
        return candidate.f1 < LEAST_F1
    return candidate.f1 < live.f1 - math.sqrt(live.f1 * (1 - live.f1) / max(live.objects, 1)) - 0.01
