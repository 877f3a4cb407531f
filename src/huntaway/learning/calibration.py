"""From scores to probabilities that are right about as often as they claim."""

from dataclasses import dataclass

import numpy as np

from huntaway.learning.arrays import Floats, Ints, softmax

UNNAMED = -1
"""In place of a class number: the sample is of no class that the scores cover."""

_SHARPNESSES = np.geomspace(2, 40, 14, dtype=np.float32)
_FLOORS = np.linspace(-0.3, 0.6, 10, dtype=np.float32)
# With few labels these decide. They are the middle of what splits of the benchmark pools gave.
_USUAL_SHARPNESS, _USUAL_FLOOR = 10, 0.25
_SHARPNESS_PULL, _FLOOR_PULL = 4, 20
# The chance allowed for a wrong label, which keeps a few of them from flattening every probability.
_SLIP = 1e-3


@dataclass(frozen=True)
class Calibration:
    sharpness: float  # what scores are multiplied by
    floor: float  # the score of "a class that nobody has named yet"

    def probabilities(self, scores: Floats) -> Floats:
        """(n, classes), given that each sample is of a known class."""
        return softmax(scores * self.sharpness)

    def chances(self, scores: Floats, guesses: Ints) -> Floats:
        """(n,) that each guess is right, allowing for classes not yet named."""
        with_unnamed = np.pad(scores, ((0, 0), (0, 1)), constant_values=self.floor)
        return np.asarray(softmax(with_unnamed * self.sharpness)[np.arange(len(scores)), guesses])


def calibrate(scores: Floats, classes: Ints) -> Calibration:
    """The likeliest calibration, given held-out (n, classes) scores and each sample's class or UNNAMED."""
    top = np.maximum(scores.max(axis=1), _FLOORS[-1])
    own = scores[np.arange(len(scores)), classes] - top
    losses = np.empty((len(_SHARPNESSES), len(_FLOORS)))
    for row, sharpness in enumerate(_SHARPNESSES):
        known = np.exp((scores - top[:, np.newaxis]) * sharpness).sum(axis=1)
        unnamed = np.exp((_FLOORS[:, np.newaxis] - top) * sharpness)
        chances = np.where(classes == UNNAMED, unnamed, np.exp(own * sharpness)) / (known + unnamed + 1e-30)
        losses[row] = -np.log(chances + _SLIP).sum(axis=1)
    losses += _SHARPNESS_PULL * np.log(_SHARPNESSES / _USUAL_SHARPNESS)[:, np.newaxis] ** 2
    losses += _FLOOR_PULL * (_FLOORS - _USUAL_FLOOR) ** 2
    best = np.unravel_index(losses.argmin(), losses.shape)
    return Calibration(float(_SHARPNESSES[best[0]]), float(_FLOORS[best[1]]))


def sharpness_for(scores: Floats, accuracy: float) -> float:
    """What to multiply (n, classes) scores by, for the likeliest class to get this probability on average."""
    claimed = [softmax(scores * sharpness).max(axis=1).mean() for sharpness in _SHARPNESSES]
    return float(np.interp(accuracy, claimed, _SHARPNESSES))
