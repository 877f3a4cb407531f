"""The teacher: a linear head that learns from the labels, and then from the shape of the pool.

A ridge fit to the labels gives the pool soft labels. Fitting again to those moves each class from its few
labelled samples to the middle of its cluster. A sample's own soft label is left out of its next one, so that
an early guess cannot confirm itself.

How hard to fit, and how much to favour the common classes, are both read off leave-one-out scores. Labels are
ranked by their samples' features alone, so a class's odds at given scores are much the same among them as in
the pool, whatever its share of each.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import tee

import numpy as np

from huntaway.learning import ridge
from huntaway.learning.arrays import Flags, Floats, Ints, softmax
from huntaway.learning.calibration import UNNAMED, Calibration, calibrate, commonness, sharpness_for
from huntaway.learning.pool import Pool

# Tuned on splits of the pools of `birds`, `vehicles` and `signs`, even and lopsided.
_MOST_ROUNDS = 4
_SOFT_LABEL_SHARPNESS = 40
_LEAST_LABELS_SAY, _LABELS_FOR_HALF_THE_SAY = 0.2, 20
_PENALTIES = tuple(ridge.PENALTY * 4**step for step in range(5))
# In nats: what it takes to prefer the next penalty, or weights that are not evened.
_EVIDENCE_FOR_A_PENALTY, _EVIDENCE_FOR_PLAIN = 3, 6
_BEYOND_CHANCE = 1.5  # standard errors
# Ranked labels lie far apart, so a rare class does worse when one is left out than it will on the pool. It is
# given the benefit of that doubt, for as long as that costs next to no accuracy.
_FAVOURS, _MOST_COST = np.linspace(0, 0.5, 6, dtype=np.float32), 0.002

_Tried = tuple[ridge.Fit, Calibration]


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
    counts = np.bincount(classes)
    supervised, calibration = _supervised(inputs, classes, gram)
    first_scores = pool.inputs @ supervised.weights
    weights, scores = supervised.weights, first_scores

    # The pool's Gram matrix stands in for that of the labelled and unlabelled samples together.
    total = len(labels) + int(unlabelled.sum())
    inverse, leverages = pool.inverse_gram * (len(pool) / total), pool.leverages * (len(pool) / total)
    # The labels' say against the pool's. The more they have, the fewer rounds are worth their time.
    each = float(np.median(counts))
    say = max(len(labels) / total, each / (each + _LABELS_FOR_HALF_THE_SAY), _LEAST_LABELS_SAY)
    for _ in range(int(_MOST_ROUNDS * (1 - say))):
        soft = softmax((scores + calibration.offsets) * _SOFT_LABEL_SHARPNESS) * unlabelled[:, np.newaxis]
        learnt = inverse @ (supervised.class_sums + pool.inputs.T @ soft)
        scale = (1 - say) * ridge.evening(learnt)
        weights = say * supervised.weights + scale * learnt
        scores = say * first_scores + scale * ridge.without_own(pool.inputs @ learnt, soft, leverages)

    some, sharpness = ridge.spread(len(pool), ridge.MOST_HELD_OUT), calibration.sharpness
    if len(pool) and weights is not supervised.weights:
        sharpness = sharpness_for(scores[some], softmax(first_scores[some] * sharpness).max(axis=1).mean())
    odds = calibration.offsets * calibration.sharpness
    favour = _favour(scores[some] * sharpness + odds, -commonness(counts))
    offsets = np.asarray((odds + favour) / sharpness, np.float32)
    teacher = Teacher(
        class_ids, ridge.with_offsets(weights, offsets), sharpness, supervised.weights, calibration
    )
    return teacher, teacher.opinions(scores + offsets, first_scores)


def _supervised(inputs: Floats, classes: Ints, gram: ridge.Gram) -> _Tried:
    """The fit that best predicts each label from the others."""
    counts, fits = np.bincount(classes), ridge.fits(inputs, classes, _PENALTIES, gram)
    softest = next(fits)
    # Left out, a class's only sample is one of a class that nobody has named.
    held_out = np.where(counts[classes] == 1, UNNAMED, classes)[softest.held_out]

    def contrast(fit: ridge.Fit) -> float:
        return float(fit.held_out_scores.std(axis=0).mean()) + 1e-6

    usual = contrast(softest.evened())

    def tried(fit: ridge.Fit) -> _Tried:
        fit = fit.scaled(usual / contrast(fit))  # a penalty shrinks scores, and constants here suit one scale
        return fit, calibrate(fit.held_out_scores, held_out, counts)

    def stiffened(best: _Tried, stiffer: Iterable[ridge.Fit]) -> _Tried:
        for other in map(tried, stiffer):
            if other[1].loss > best[1].loss - _EVIDENCE_FOR_A_PENALTY:
                break
            best = other
        return best

    def beats(one: _Tried, other: _Tried) -> bool:
        return one[1].loss < other[1].loss - _EVIDENCE_FOR_PLAIN

    first, (to_even, to_leave) = tried(softest.evened()), tee(fits)
    evened = stiffened(first, map(ridge.Fit.evened, to_even))
    # Evening magnifies the weights of a class that the features hardly show, such as a middle grade, and
    # those are mostly noise. It takes many labels to tell.
    if np.median(counts) < _LABELS_FOR_HALF_THE_SAY or not beats(plain := tried(softest), first):
        return evened
    # A stiff penalty lets the common classes outshout the rest. The loss may show that, or only the mistakes.
    plain = stiffened(plain, to_leave)
    before, after = (
        (fit.held_out_scores + calibration.offsets).argmax(axis=1) == held_out
        for fit, calibration in (plain, evened)
    )
    errs_less = after.sum() - before.sum() > _BEYOND_CHANCE * np.sqrt(np.sum(before != after))
    return evened if errs_less or beats(evened, plain) else plain


def _favour(logits: Floats, rarity: Floats) -> Floats:
    """(classes,) to add to the pool's (n, classes) logits."""
    chances, rows = softmax(logits), np.arange(len(logits))
    right = np.array([chances[rows, (logits + each * rarity).argmax(axis=1)].sum() for each in _FAVOURS])
    return np.asarray(rarity * _FAVOURS[right >= right[0] - _MOST_COST * len(rows)][-1])
