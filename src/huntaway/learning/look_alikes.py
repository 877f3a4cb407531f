"""Arranging a batch that has no pre-labels, so that one name can label several tiles."""

import numpy as np

from huntaway.learning.arrays import Floats, Ints

# Features are centred on the pool, so unrelated samples have a cosine near 0.
_LEAST_MEAN_COSINE = 0.15


def groups(features: Floats) -> Ints:
    """A number from 0 up for each row, by merging the most alike groups first (average linkage)."""
    numbers = np.arange(len(features))
    cosines = features @ features.T
    for _ in range(len(features) - 1):
        members = np.asarray(numbers[:, np.newaxis] == np.unique(numbers), np.float32)
        members /= members.sum(axis=0)
        likeness = np.triu(members.T @ cosines @ members, 1)
        if likeness.max() < _LEAST_MEAN_COSINE:
            break
        kept, merged = np.unique(numbers)[list(np.unravel_index(likeness.argmax(), likeness.shape))]
        numbers[numbers == merged] = kept
    return np.unique(numbers, return_inverse=True)[1]
