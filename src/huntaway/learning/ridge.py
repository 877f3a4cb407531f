"""Ridge regression from features to classes, with its leave-one-out scores."""

from dataclasses import dataclass

import numpy as np

from huntaway.learning.arrays import Floats, Ints

# Constants here are tuned on splits of the pools of `birds`, `vehicles` and `signs`, for features of length
# 1.
PENALTY = 0.25
# The constant input. At 0, a class that fills most of the pool is often missed; at 1, the rare ones are.
_INTERCEPT = 0.25
# Leave-one-out scores only set a few numbers, for which this many samples are plenty.
MOST_HELD_OUT = 500


@dataclass(frozen=True)
class Fit:
    weights: Floats  # (width, classes)
    held_out: Ints  # (held out,) rows, spread evenly
    held_out_scores: Floats  # (held out, classes) each from the fit to all the other rows


def with_intercept(features: Floats) -> Floats:
    return np.pad(features, ((0, 0), (0, 1)), constant_values=_INTERCEPT)


def fit(inputs: Floats, classes: Ints, most_held_out: int = MOST_HELD_OUT) -> Fit:
    """Fit (n, width) inputs to class numbers from 0 up. Each class counts alike, however few its rows."""
    counts = np.bincount(classes)
    roots = np.sqrt(counts.mean() / counts[classes]).astype(np.float32)[:, np.newaxis]
    weighed, targets = inputs * roots, one_hot(classes, len(counts)) * roots
    held_out = spread(len(inputs), most_held_out)
    if len(inputs) < inputs.shape[1]:
        inverse = inverted(weighed @ weighed.T, PENALTY)
        weights = weighed.T @ (inverse @ targets)
        leverage = 1 - PENALTY * inverse.diagonal()[held_out]
    else:
        inverse = inverted(weighed.T @ weighed, PENALTY)
        weights = inverse @ (weighed.T @ targets)
        leverage = leverages(weighed[held_out], inverse)
    scores = without_own(inputs[held_out] @ weights, (targets / roots)[held_out], leverage)
    scale = evening(weights)
    return Fit(weights * scale, held_out, scores * scale)


def one_hot(classes: Ints, count: int) -> Floats:
    return np.asarray(classes[:, np.newaxis] == np.arange(count), np.float32)


def spread(count: int, most: int) -> Ints:
    """Indices of all `count` rows, or of `most` at even steps."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


def inverted(gram: Floats, penalty: float) -> Floats:
    """Uses up `gram`."""
    gram[np.diag_indices_from(gram)] += penalty
    return np.asarray(np.linalg.inv(gram), np.float32)


def leverages(rows: Floats, inverse: Floats) -> Floats:
    """How much of each row's fitted score comes from its own target."""
    return np.asarray(np.einsum("nd,nd->n", rows @ inverse, rows), np.float32)


def without_own(scores: Floats, targets: Floats, leverage: Floats) -> Floats:
    """The scores that each row would have had if it had been left out of the fit."""
    own = leverage[:, np.newaxis]
    return np.asarray((scores - own * targets) / np.maximum(1 - own, 1e-3), np.float32)


def evening(weights: Floats) -> Floats:
    """Factors that give every class's weights one length, so that a rare class is not outshouted."""
    lengths = np.maximum(np.linalg.norm(weights, axis=0), 1e-6)
    return np.asarray(lengths.mean() / lengths, np.float32)
