"""A priori kernel herding (Chen, Welling and Smola, 2010).

With T samples taken, the next is the x that maximises  mean_y k(x, y) - Σ_t k(x, x_t) / (T + 1).
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from huntaway.learning.arrays import Flags, Floats, Ints, at_most
from huntaway.learning.pool import MOST_TARGETS
from huntaway.learning.strategies.situation import Situation

_ROWS_AT_ONCE = 512


def order(situation: Situation, rng: np.random.Generator) -> Iterator[int]:
    pool = situation.pool
    return herd(pool.features, pool.targets, situation.taken, situation.open, situation.gamma, rng)


def herd(
    points: Floats, targets: Ints, taken: Floats, open_: Flags, gamma: float | None, rng: np.random.Generator
) -> Iterator[int]:
    """With no gamma, the kernel falls to 1/e at the mean squared distance between two points."""
    if not open_.any():
        return
    rate = gamma or 1 / max(2 * float(points.var(axis=0).sum()), 1e-4)
    squares = np.einsum("nd,nd->n", points, points)

    def kernel_sums(others: Floats) -> NDArray[np.float64]:
        sums = np.zeros(len(points))
        for start in range(0, len(others), _ROWS_AT_ONCE):
            some = others[start : start + _ROWS_AT_ONCE]
            distances = squares[:, np.newaxis] + np.einsum("nd,nd->n", some, some) - 2 * points @ some.T
            # k - 1 gives the same order as k, and keeps its precision when gamma is small.
            sums += np.expm1(-rate * distances).sum(axis=1, dtype=float)
        return sums

    attraction = np.where(open_, kernel_sums(points[targets]) / len(targets), -np.inf)
    repulsion = kernel_sums(taken[at_most(len(taken), MOST_TARGETS, rng)]) * max(len(taken) / MOST_TARGETS, 1)
    for count in range(len(taken), len(taken) + int(open_.sum())):
        best = int(np.argmax(attraction - repulsion / (count + 1)))
        yield best
        attraction[best] = -np.inf
        repulsion += kernel_sums(points[best : best + 1])
