"""Random order: the yardstick."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np

from huntaway.learning.strategies.situation import Situation

T = TypeVar("T")


def order(situation: Situation, rng: np.random.Generator) -> Iterator[int]:
    yield from rng.permutation(np.flatnonzero(situation.open)).tolist()


def reservoir(stream: Iterable[T], size: int, rng: np.random.Generator) -> list[T]:
    """A uniform sample of a stream of unknown length, holding only `size` items (Li's algorithm L)."""
    items, chance = iter(stream), 1.0
    kept = list(islice(items, size))
    while kept:
        chance *= rng.beta(size, 1)
        passed = rng.geometric(chance) - 1
        if not (following := list(islice(items, passed, passed + 1))):
            break
        kept[rng.integers(size)] = following[0]
    return kept
