"""The minimum viable data: the fewest labelled rows that teach a model nearly as much as all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

import numpy as np

from huntaway.errors import InvalidInput
from huntaway.learning import ridge
from huntaway.learning.arrays import Flags, Floats, Ints
from huntaway.learning.teaching.subsets import at_random, most_instructive

TOLERANCE = 0.015
# The sizes to try, as shares of the labels. The search starts at one, and walks down or up from there.
_SHARES, _FIRST_SHARE = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5), 0.1
# Folds are held out in turn, until this many rows have been scored.
_FOLDS, _ENOUGH_SCORED = 5, 2_500
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Score:
    accuracy: float
    mean_recall: float  # in which each class counts alike

    @classmethod
    def of(cls, right: Flags, labels: Ints) -> "Score":
        return cls(float(right.mean()), float(right @ _even_weights(labels)))


@dataclass(frozen=True)
class Minimum:
    rows: Ints
    labels: int  # how many it was chosen from
    scored_on: int  # how many rows were held out for the scores
    # Of the ridge head, when trained on a subset chosen in this way, a random one of its size, and all rows.
    chosen: Score
    random: Score
    every: Score


def minimum_viable(features: Floats, labels: Ints, tolerance: float = TOLERANCE, count: int = 0) -> Minimum:
    """The smallest subset that loses at most `tolerance`, of accuracy and of mean recall. Or one of `count`.

    The loss is cross-validated, with one standard error added. If no size passes, all rows are kept.
    """
    if len(np.unique(labels)) < 2:
        raise InvalidInput("The minimum viable data needs labels of at least two classes.")
    rng = np.random.default_rng(0)
    folds = _folds(labels, rng)
    truth = labels[np.concatenate([held_out for _, held_out in folds])]

    def right(subsets: Sequence[Ints]) -> Flags:
        """For each held-out row, given the places to train on among its fold's others."""
        guesses = [
            predictions(features[rest[subset]], labels[rest[subset]], features[held_out])
            for (rest, held_out), subset in zip(folds, subsets, strict=True)
        ]
        return np.asarray(np.concatenate(guesses) == truth)

    @cache
    def taught(size: int) -> Flags:
        return right([most_instructive(features[rest], labels[rest], size) for rest, _ in folds])

    def enough(size: int) -> bool:
        lost = taught(len(labels)).astype(float) - taught(size)
        # The extra term keeps a handful of rows, of which none was lost, from passing for proof.
        return all(
            lost @ weights + math.sqrt(lost**2 @ weights**2 + np.mean(weights**2)) <= tolerance
            for weights in (np.full(len(truth), 1 / len(truth)), _even_weights(truth))
        )

    if not count:
        sizes = [int(share * len(labels)) for share in _SHARES]
        first = _SHARES.index(_FIRST_SHARE)
        if enough(sizes[first]):
            count = list(takewhile(enough, sizes[first::-1]))[-1]
        else:
            count = next(filter(enough, sizes[first:]), len(labels))
    rows = most_instructive(features, labels, count)
    drawn = right([at_random(labels[rest], len(rows), rng) for rest, _ in folds])
    scores = (Score.of(each, truth) for each in (taught(count), drawn, taught(len(labels))))
    return Minimum(rows, len(labels), len(truth), *scores)


def predictions(features: Floats, labels: Ints, asked: Floats) -> Ints:
    """The labels that a ridge head gives to the `asked` features, once it has learnt these."""
    class_ids, classes = np.unique(labels, return_inverse=True)
    weights = ridge.fit(ridge.with_intercept(features), classes, most_held_out=0).weights
    parts = np.array_split(asked, len(asked) // _ROWS_AT_ONCE + 1)
    guesses = np.concatenate([(ridge.with_intercept(part) @ weights).argmax(axis=1) for part in parts])
    return np.asarray(class_ids[guesses])


def _folds(labels: Ints, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """The rows to train on and the rows to hold out. Each fold has its share of every class."""
    by_class = np.lexsort((rng.random(len(labels)), labels))
    used = min(math.ceil(_ENOUGH_SCORED * _FOLDS / len(labels)), _FOLDS, len(labels))
    return [(np.setdiff1d(by_class, by_class[at::_FOLDS]), by_class[at::_FOLDS]) for at in range(used)]


def _even_weights(labels: Ints) -> Floats:
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray(1 / counts[classes] / len(counts), np.float32)
