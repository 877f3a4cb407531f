"""Active kernel herding: herding on the current model's embedding, which changes with every refit."""

from collections.abc import Iterator

import numpy as np

from huntaway.learning.strategies.herding import herd
from huntaway.learning.strategies.situation import Situation


def order(situation: Situation, rng: np.random.Generator) -> Iterator[int]:
    points, taken = situation.embed(situation.pool.features), situation.embed(situation.taken)
    return herd(points, situation.pool.targets, taken, situation.open, situation.gamma, rng)
