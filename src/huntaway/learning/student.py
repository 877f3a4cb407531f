"""The student's head: from one backbone's embedding to a class, and to whether a person should look."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from huntaway.learning.arrays import Flags, Floats, Ints, entropy, pack, softmax, unit, unpack


@dataclass(frozen=True)
class Verdicts:
    """The student's opinion of n objects."""

    probabilities: Floats  # (n, classes)
    uncertain: Flags  # (n,) worth a person's look
    novel: Flags  # (n,) unlike every known class, so to be reported as unknown
    usefulness: Floats  # (n,) from 0 to 1: what to keep when not all can be forwarded


@dataclass(frozen=True)
class Student:
    class_ids: Ints  # (classes,)
    centre: Floats  # (width,)
    scale: Floats  # (width,)
    weights: Floats  # (width, classes)
    bias: Floats  # (classes,)
    sketch: NDArray[np.float16]  # (width, axes) to the few directions in which familiarity is judged
    prototypes: NDArray[np.float16]  # (prototypes, axes) sketches of samples whose class is known
    entropy_threshold: Floats  # () in bits; at or above it, an object is uncertain
    # () Familiarity is the highest similarity to a prototype.
    unusual_threshold: Floats  # below it, an object is uncertain however sure the head is
    novel_threshold: Floats  # below it, an object is novel

    def judge(self, embeddings: Floats) -> Verdicts:
        """Judge n objects, from (n, width) embeddings, or (n, crops, width) with several crops of each."""
        crops = embeddings[:, np.newaxis] if embeddings.ndim == 2 else embeddings
        features = unit((crops - self.centre) * self.scale).reshape(-1, len(self.centre))

        def of_objects(values: Floats) -> Floats:
            return np.asarray(values.reshape(*crops.shape[:2], *values.shape[1:]).mean(axis=1))

        probabilities = softmax(of_objects(features @ self.weights) + self.bias)
        familiarity = of_objects((unit(features @ self.sketch) @ self.prototypes.T).max(axis=1))
        bits = entropy(probabilities)
        novel = familiarity < self.novel_threshold
        uncertain = (bits >= self.entropy_threshold) | (familiarity < self.unusual_threshold)
        doubt = bits / np.log2(max(len(self.class_ids), 2))
        return Verdicts(probabilities, uncertain, novel, np.where(novel, 1, doubt))

    def to_bytes(self) -> bytes:
        return pack(vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Student":
        return cls(**unpack(data))
