"""Diversity sampling: always the sample furthest from all that are taken (greedy k-centre)."""

from collections.abc import Iterator

import numpy as np

from huntaway.learning.arrays import Flags, Floats, at_most
from huntaway.learning.pool import MOST_TARGETS
from huntaway.learning.strategies.situation import Situation


def order(situation: Situation, rng: np.random.Generator) -> Iterator[int]:
    return furthest_first(situation.pool.features, situation.open, situation.taken, rng)


def furthest_first(features: Floats, among: Flags, taken: Floats, rng: np.random.Generator) -> Iterator[int]:
    indices = rng.permutation(np.flatnonzero(among))
    points = features[indices]
    nearest = (points @ taken[at_most(len(taken), MOST_TARGETS, rng)].T).max(axis=1, initial=-np.inf)
    for _ in indices:
        furthest = int(nearest.argmin())
        yield int(indices[furthest])
        nearest = np.maximum(nearest, points @ points[furthest])
        nearest[furthest] = np.inf
