"""The teacher: a linear head that learns from the labels, and then from the shape of the pool.

A ridge fit to the labels gives the pool soft labels. Fitting again to those moves each class from its few
labelled samples to the middle of its cluster. A sample's own soft label is left out of its next one, so that
an early guess cannot confirm itself.
"""

from dataclasses import dataclass

import numpy as np

from huntaway.learning import ridge
from huntaway.learning.arrays import Flags, Floats, Ints, softmax
from huntaway.learning.calibration import UNNAMED, Calibration, calibrate, sharpness_for
from huntaway.learning.pool import Pool

# Tuned on splits of the pools of `birds`, `vehicles` and `signs`, even and lopsided.
_MOST_ROUNDS = 4
_SOFT_LABEL_SHARPNESS = 40
_LEAST_LABELS_SAY, _LABELS_FOR_HALF_THE_SAY = 0.2, 20


@dataclass(frozen=True)
class Opinions:
    """The teacher's view of n samples."""

    scores: Floats  # (n, classes)
    probabilities: Floats  # (n, classes)
    confidence: Floats  # (n,) that the likeliest class is right, allowing for classes not yet named


@dataclass(frozen=True)
class Teacher:
    class_ids: Ints  # (classes,) those with a label
    weights: Floats  # (width + 1, classes)
    sharpness: float  # turns its scores into probabilities
    # The pool sharpens the scores without adding evidence, so how sure to be is left to the labels alone.
    supervised_weights: Floats  # (width + 1, classes)
    calibration: Calibration

    def judge(self, features: Floats) -> Opinions:
        inputs = ridge.with_intercept(features)
        return self.opinions(inputs @ self.weights, inputs @ self.supervised_weights)

    def opinions(self, scores: Floats, supervised_scores: Floats) -> Opinions:
        confidence = self.calibration.chances(supervised_scores, scores.argmax(axis=1))
        return Opinions(scores, softmax(scores * self.sharpness), confidence)


def fit(
    inputs: Floats, labels: Ints, pool: Pool, unlabelled: Flags, gram: ridge.Gram
) -> tuple[Teacher, Opinions]:
    """Learn from at least one labelled sample, `with_intercept`. Also returns its view of the pool."""
    class_ids, classes = np.unique(labels, return_inverse=True)
    supervised = ridge.fit(inputs, classes, gram)
    first_scores = pool.inputs @ supervised.weights
    weights, scores = supervised.weights, first_scores

    # The pool's Gram matrix stands in for that of the labelled and unlabelled samples together.
    total = len(labels) + int(unlabelled.sum())
    inverse, leverages = pool.inverse_gram * (len(pool) / total), pool.leverages * (len(pool) / total)
    # The labels' say against the pool's. The more they have, the fewer rounds are worth their time.
    each = float(np.median(np.bincount(classes)))
    say = max(len(labels) / total, each / (each + _LABELS_FOR_HALF_THE_SAY), _LEAST_LABELS_SAY)
    for _ in range(int(_MOST_ROUNDS * (1 - say))):
        soft = softmax(scores * _SOFT_LABEL_SHARPNESS) * unlabelled[:, np.newaxis]
        learnt = inverse @ (supervised.class_sums + pool.inputs.T @ soft)
        scale = (1 - say) * ridge.evening(learnt)
        weights = say * supervised.weights + scale * learnt
        scores = say * first_scores + scale * ridge.without_own(pool.inputs @ learnt, soft, leverages)

    # Left out, a class's only sample is one of a class that nobody has named.
    alone = np.bincount(classes)[classes] == 1
    held_out = np.where(alone, UNNAMED, classes)[supervised.held_out]
    calibration = calibrate(supervised.held_out_scores, held_out)
    some = ridge.spread(len(pool), ridge.MOST_HELD_OUT)
    expected = calibration.probabilities(first_scores[some]).max(axis=1)
    sharpness = sharpness_for(scores[some], expected.mean()) if len(pool) else calibration.sharpness
    teacher = Teacher(class_ids, weights, sharpness, supervised.weights, calibration)
    return teacher, teacher.opinions(scores, first_scores)
