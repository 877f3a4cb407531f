"""Random order: the yardstick."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from huntaway.learning.strategies.situation import Situation

T = TypeVar("T")


def order(situation: Situation, rng: np.random.Generator) -> Iterator[int]:
    yield from rng.permutation(np.flatnonzero(situation.open)).tolist()


def reservoir(stream: Iterable[T], size: int, rng: np.random.Generator) -> list[T]:
    """A uniform sample of a stream of unknown length, holding only `size` items (Vitter's algorithm R)."""
    kept: list[T] = []
    for seen, item in enumerate(stream):
        if seen < size:
            kept.append(item)
        elif (place := int(rng.random() * (seen + 1))) < size:
            kept[place] = item
    return kept
