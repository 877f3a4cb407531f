"""Stochastic acquisition: draws without replacement, each with probability ∝ exp(entropy in bits / t)."""

from collections.abc import Iterator

import numpy as np

from huntaway.learning.arrays import entropy
from huntaway.learning.strategies.entropy import highest_first
from huntaway.learning.strategies.situation import Situation

TEMPERATURE = 0.125


def order(situation: Situation, rng: np.random.Generator) -> Iterator[int]:
    # Sorting the logits with Gumbel noise added is the same as drawing from their softmax in turn.
    noise = rng.gumbel(size=len(situation.open)).astype(np.float32)
    return highest_first(entropy(situation.probabilities) / TEMPERATURE + noise, situation.open, rng)
