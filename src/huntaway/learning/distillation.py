"""Fitting the student to the labels, and to the teacher's opinion of the pool."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from huntaway.learning import ridge
from huntaway.learning.arrays import Floats, Ints, entropy, principal_axes, softmax, unit
from huntaway.learning.calibration import sharpness_for
from huntaway.learning.classroom import Classroom
from huntaway.learning.student import Student

_WIDTH = 768
_SKETCH_AXES = 64
_PENALTY = 0.3
_SOFT_LABEL_SHARPNESS = 20
_MOST_PROTOTYPES = 1_000
_UNCERTAIN_SHARE, _UNUSUAL_SHARE = 0.12, 0.05
_HIGHEST_ENTROPY_THRESHOLD = 1.0
_LABELS_TO_TRUST = 30


@dataclass(frozen=True)
class Basis:
    """The student's own compact features. Slow to fit, and good until the pool has changed much."""

    centre: Floats  # (embedding width,)
    scale: Floats  # (embedding width,)
    axes: Floats  # (embedding width, width)

    @classmethod
    def fit(cls, embeddings: Floats) -> "Basis":
        centre, spread = embeddings.mean(axis=0), embeddings.std(axis=0)
        scale = 1 / (spread + 0.5 * spread.mean() + 1e-6)
        return cls(centre, scale, principal_axes(unit((embeddings - centre) * scale), _WIDTH)[0])

    def features(self, embeddings: Floats) -> Floats:
        return unit((embeddings.reshape(-1, len(self.centre)) - self.centre) * self.scale) @ self.axes


class Distiller:
    """Fits students to one classroom, and keeps the features that it needs for that."""

    def __init__(self, basis: Basis, shortlist: Floats) -> None:
        """`shortlist` is the embeddings of the classroom's samples by the student's backbone."""
        self._basis = basis
        self._shortlist = basis.features(shortlist)
        self._lessons: dict[int, Floats] = {}

    def distil(self, classroom: Classroom, embeddings_of: Callable[[Ints], Floats]) -> Student | None:
        if classroom.opinions is None:
            return None
        new = np.setdiff1d(classroom.lesson_ids, np.fromiter(self._lessons, np.int64))
        self._lessons.update(zip(new.tolist(), self._basis.features(embeddings_of(new)), strict=True))
        labelled = np.array([self._lessons[each] for each in classroom.lesson_ids.tolist()])
        waiting = ~np.isin(classroom.sample_ids, classroom.lesson_ids)
        return distil(
            self._basis,
            labelled,
            classroom.labels,
            self._shortlist[waiting],
            classroom.opinions.scores[waiting],
        )


def distil(
    basis: Basis, labelled: Floats, labels: Ints, unlabelled: Floats, teacher_scores: Floats
) -> Student:
    """From `basis` features, and the teacher's (unlabelled, classes) scores, with classes in order of id."""
    class_ids, classes = np.unique(labels, return_inverse=True)
    features = np.concatenate([labelled, unlabelled])
    inputs = ridge.with_intercept(features)
    targets = np.concatenate(
        [ridge.one_hot(classes, len(class_ids)), softmax(teacher_scores * _SOFT_LABEL_SHARPNESS)]
    )
    inverse = ridge.inverse_gram(inputs, _PENALTY)
    weights = inverse @ (inputs.T @ targets)
    some = np.arange(0, len(inputs), -(-len(inputs) // _MOST_PROTOTYPES))
    scale = ridge.evening(weights)
    scores = scale * ridge.without_own(
        inputs[some] @ weights, targets[some], ridge.leverages(inputs[some], inverse)
    )
    sharpness = sharpness_for(scores, targets[some, scores.argmax(axis=1)].mean())
    weights = weights * scale * sharpness

    prototypes = features[some, :_SKETCH_AXES]
    similarities = prototypes @ prototypes.T
    np.fill_diagonal(similarities, -1)
    familiarity = similarities.max(axis=1)
    trusted = len(labels) >= _LABELS_TO_TRUST and len(class_ids) > 1
    bits = np.quantile(entropy(softmax(scores * sharpness)), 1 - _UNCERTAIN_SHARE)
    return Student(
        class_ids,
        basis.centre,
        basis.scale,
        weights=basis.axes @ weights[:-1],
        bias=ridge.with_intercept(np.zeros_like(features[:1]))[0] @ weights,
        sketch=basis.axes[:, :_SKETCH_AXES],
        prototypes=prototypes,
        entropy_threshold=np.array(min(bits, _HIGHEST_ENTROPY_THRESHOLD) if trusted else -1, np.float32),
        unusual_threshold=np.array(np.quantile(familiarity, _UNUSUAL_SHARE), np.float32),
        novel_threshold=np.array(np.quantile(familiarity, 0.01) * 0.8 if trusted else -1, np.float32),
    )
