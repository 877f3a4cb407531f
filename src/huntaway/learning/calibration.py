"""From scores to probabilities that are right about as often as they claim."""

import bisect
import functools
from dataclasses import dataclass

import numpy as np

from huntaway.learning.arrays import Floats, Ints, exponentials, softmax

UNNAMED = -1
"""In place of a class number: the sample is of no class that the scores cover."""

_ALL_SHARPNESSES = np.geomspace(1.25, 1_280, 31, dtype=np.float32)
_SHARPNESSES = _ALL_SHARPNESSES[:16]  # up to 40, for scores of the usual size
_FLOORS = np.linspace(-0.3, 0.6, 10, dtype=np.float32)
# A class's odds are multiplied by its number of labels, to one of these powers.
_POWERS = np.linspace(-0.5, 2, 9, dtype=np.float32)
# The share of labels that are as good as random. Allowing for them keeps them from flattening the rest.
_SLIPS = np.array([0.002, 0.06, 0.14, 0.27], np.float32)
# With few labels these decide. They are the middle of what splits of the benchmark pools gave.
_USUAL_SHARPNESS, _USUAL_FLOOR, _USUAL_POWER = 10, 0.25, 0.5
_SHARPNESS_PULL, _FLOOR_PULL, _POWER_PULL, _SLIP_PULL = 4, 20, 2, 40
# Low scores may be scaled until a typical sample's best is this. That must save so many nats, which stay in
# the loss, so that it does not jump between two fits of which only one is scaled.
_USUAL_BEST_SCORE, _COST_OF_SCALING = 0.6, 100
_LEAST_BEST_SCORE = 0.02
_LEAST_CHANCE = 1e-4
_MATCHING_PASSES, _MATCHING_STEPS = 2, 4


@dataclass(frozen=True)
class Calibration:
    sharpness: float  # what scores are multiplied by
    floor: float  # the score of "a class that nobody has named yet"
    offsets: Floats  # (classes,) added to the scores, for how common each class is
    loss: float  # in nats, on the held-out samples

    def probabilities(self, scores: Floats) -> Floats:
        """(n, classes), given that each sample is of a known class."""
        return softmax((scores + self.offsets) * self.sharpness)

    def chances(self, scores: Floats, guesses: Ints) -> Floats:
        """(n,) that each guess is right, allowing for classes not yet named."""
        with_unnamed: Floats = np.pad(scores + self.offsets, ((0, 0), (0, 1)), constant_values=self.floor)
        return np.asarray(softmax(with_unnamed * self.sharpness)[np.arange(len(scores)), guesses])


def commonness(counts: Ints, less: int = 0) -> Floats:
    """The log of each class's count over the mean, of which only what chance would not explain is kept."""
    mean = counts.mean()
    # The concentration of a Dirichlet prior, by the method of moments.
    added = max(mean**2 / max(counts.var() - mean, 1e-6), 2)
    return np.asarray(np.log((counts - less + added) / (mean + added)), np.float32)


def calibrate(scores: Floats, classes: Ints, counts: Ints | None = None) -> Calibration:
    """From held-out (n, classes) scores, and each sample's class or UNNAMED.

    Given how many labels each class has, it also finds how much that should count.
    """
    counts = np.ones(scores.shape[1], np.int64) if counts is None else counts
    found = _search(scores, classes, counts)
    # With many classes, even right answers score near the usual floor, and no point of the grid suits them.
    if found.loss > _COST_OF_SCALING and (scale := _USUAL_BEST_SCORE / _typical_best(scores)) > 1:
        scaled = _search(scores * scale, classes, counts)
        if (loss := scaled.loss + _COST_OF_SCALING) < found.loss:
            return Calibration(scaled.sharpness * scale, scaled.floor / scale, scaled.offsets / scale, loss)
    return found


def _typical_best(scores: Floats) -> float:
    return float(np.median(scores.max(axis=1)).clip(_LEAST_BEST_SCORE, 1))


def _search(scores: Floats, classes: Ints, counts: Ints) -> Calibration:
    common = commonness(counts)
    # A sample that is held out is not counted for its own class.
    factors, own_factors = (np.exp(np.outer(each, _POWERS)) for each in (common, commonness(counts, 1)))
    top, samples = np.maximum(scores.max(axis=1), _FLOORS[-1]), np.arange(len(scores))
    # Samples are the last axis throughout, as NumPy is slow along a short one.
    below = np.ascontiguousarray(scores.T) - top
    own = (
        exponentials(np.outer(_SHARPNESSES, below[classes, samples]))[:, np.newaxis] * own_factors[classes].T
    )
    below[classes, samples] = -np.inf
    others = np.stack([factors.T @ exponentials(below * sharpness) for sharpness in _SHARPNESSES])

    def losses(floor: Floats, slip: Floats, rows: slice) -> Floats:
        """(floors or slips, sharpnesses, powers)."""
        floor, slip = floor.reshape(-1, 1, 1, 1), slip.reshape(-1, 1, 1, 1)
        unnamed = exponentials((floor - top) * _SHARPNESSES[rows, np.newaxis, np.newaxis])
        given = np.where(classes == UNNAMED, unnamed, own[rows])
        chances = given / (own[rows] + others[rows] + unnamed) * (1 - slip)
        chances += slip / max(len(counts), 2) + _LEAST_CHANCE
        pulls = _FLOOR_PULL * (floor - _USUAL_FLOOR) ** 2 + _SLIP_PULL * slip
        return np.asarray(pulls[:, 0] - np.log(chances, out=chances).sum(axis=3))

    found = losses(np.array(_USUAL_FLOOR, np.float32), _SLIPS, slice(None))
    found += _SHARPNESS_PULL * np.log(_SHARPNESSES / _USUAL_SHARPNESS)[:, np.newaxis] ** 2
    found += _POWER_PULL * (_POWERS - _USUAL_POWER) ** 2
    slip, row, power = map(int, np.unravel_index(found.argmin(), found.shape))
    floor = _FLOORS[losses(_FLOORS, _SLIPS[slip], slice(row, row + 1))[:, 0, power].argmin()]
    # Means over the grid, unlike its best point, do not jump from one refit to the next.
    beliefs = softmax(-found.ravel()).reshape(found.shape).sum(axis=0)
    sharpness = float(np.exp(beliefs.sum(axis=1) @ np.log(_SHARPNESSES)))
    offsets = common * (beliefs.sum(axis=0) @ _POWERS) / sharpness
    return Calibration(sharpness, float(floor), offsets, float(found.min()))


def sharpness_for(scores: Floats, accuracy: float) -> float:
    """What to multiply (n, classes) scores by, for the likeliest class to get this probability on average."""
    below = scores - scores.max(axis=1, keepdims=True)

    @functools.cache
    def claimed(sharpness: np.float32) -> float:
        return float(np.mean(1 / exponentials(below * sharpness).sum(axis=1)))

    # Only low scores may be sharpened further, or a model that has made no mistake yet would doubt nothing.
    allowed = _ALL_SHARPNESSES[_ALL_SHARPNESSES * _typical_best(scores) <= _SHARPNESSES[-1]]
    above = bisect.bisect(allowed, accuracy, 1, len(allowed) - 1, key=claimed)
    around = allowed[above - 1 : above + 1]
    return float(np.interp(accuracy, [*map(claimed, around)], around))


def like(scores: Floats, chances: Floats) -> tuple[float, Floats]:
    """A sharpness, and then offsets, with which (n, classes) scores agree with another model's chances.

    They give each class the same share as it does, and are right as often as they claim if it is.
    """
    sharpness, offsets = 1.0, np.zeros(scores.shape[1], np.float32)
    for _ in range(_MATCHING_PASSES):
        shifted = scores + offsets
        sharpness = sharpness_for(shifted, chances[np.arange(len(scores)), shifted.argmax(axis=1)].mean())
        for _ in range(_MATCHING_STEPS):
            shares = softmax((scores + offsets) * sharpness).sum(axis=0)
            offsets += np.log((chances.sum(axis=0) + 1) / (shares + 1)) / sharpness
    return sharpness, offsets * sharpness
