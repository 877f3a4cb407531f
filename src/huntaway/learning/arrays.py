"""Array types, and the few formulas that every model uses."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def unit(vectors: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., np.newaxis]
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True, initial=-np.inf))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True), np.float32)


def entropy(probabilities: Floats) -> Floats:
    """In bits, for each row."""
    return np.asarray(-(probabilities * np.log2(np.maximum(probabilities, 1e-12))).sum(axis=-1), np.float32)
