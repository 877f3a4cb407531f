"""Uncertainty followed by diversity: of the most uncertain samples, those least like each other."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from huntaway.learning.strategies import entropy
from huntaway.learning.strategies.diversity import furthest_first
from huntaway.learning.strategies.situation import Situation

# Five times a full batch.
_MOST_UNCERTAIN = 250


def order(situation: Situation, rng: np.random.Generator) -> Iterator[int]:
    by_entropy = entropy.order(situation, rng)
    while tier := list(islice(by_entropy, _MOST_UNCERTAIN)):
        among = np.isin(np.arange(len(situation.open)), tier)
        yield from furthest_first(situation.pool.features, among, situation.taken, rng)
