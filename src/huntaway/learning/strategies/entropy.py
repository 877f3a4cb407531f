"""Uncertainty sampling: the highest entropy first."""

from collections.abc import Iterator

import numpy as np

from huntaway.learning.arrays import Flags, Floats, entropy
from huntaway.learning.strategies.situation import Situation


def order(situation: Situation, rng: np.random.Generator) -> Iterator[int]:
    return highest_first(entropy(situation.probabilities), situation.open, rng)


def highest_first(values: Floats, among: Flags, rng: np.random.Generator) -> Iterator[int]:
    """Ties fall at random, so with no model this is a random order."""
    shuffled = rng.permutation(np.flatnonzero(among))
    yield from shuffled[np.argsort(-values[shuffled], kind="stable")].tolist()
