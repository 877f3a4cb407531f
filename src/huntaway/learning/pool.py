"""The part of a pool that models look at, and what is worth computing only once for it."""

from functools import cached_property

import numpy as np

from huntaway.learning import ridge
from huntaway.learning.arrays import Floats

# A larger pool is stood in for by a shortlist of this many samples. As many are candidates for batches, and
# those are drawn again as they are used up.
SHORTLIST, LABELS_PER_SHORTLIST = 5_000, 500
# Strategies measure how well this many samples are covered. Up to here, ranking is exact.
MOST_TARGETS = 2_048
_PENALTY = 0.5


class Pool:
    def __init__(self, features: Floats) -> None:
        """(n, width) features of length 1."""
        self.features = features
        self.targets = ridge.spread(len(features), MOST_TARGETS)
        self.target_features = features[self.targets]
        self._kernels: dict[float, Floats] = {}

    def __len__(self) -> int:
        return len(self.features)

    def kernel(self, gamma: float) -> Floats:
        """(n, targets) `rbf` values."""
        if gamma not in self._kernels:
            self._kernels[gamma] = rbf(self.features @ self.target_features.T, gamma)
        return self._kernels[gamma]

    @cached_property
    def inputs(self) -> Floats:
        return ridge.with_intercept(self.features)

    @cached_property
    def inverse_gram(self) -> Floats:
        return ridge.inverted(self.inputs.T @ self.inputs, _PENALTY)

    @cached_property
    def leverages(self) -> Floats:
        return ridge.leverages(self.inputs, self.inverse_gram)


def rbf(cosines: Floats, gamma: float) -> Floats:
    """exp(-gamma |x - y|²) for vectors of length 1, computed in place."""
    cosines -= 1
    cosines *= 2 * gamma
    return np.exp(cosines, out=cosines)
