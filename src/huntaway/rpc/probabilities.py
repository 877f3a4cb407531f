"""Probabilities as the contract carries them."""

import numpy as np

from huntaway.learning.arrays import Floats, Ints
from huntaway.v1.common_pb2 import Probability

# As many as a page can put on the keys 1 to 9.
_MOST = 9


def likeliest(class_ids: Ints, probabilities: Floats) -> list[Probability]:
    return [
        Probability(class_id=class_ids[place], probability=probabilities[place])
        for place in np.argsort(-probabilities, kind="stable")[:_MOST]
    ]
