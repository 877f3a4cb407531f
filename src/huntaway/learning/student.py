"""The student's head: from one backbone's embedding to a class, and to whether a person should look."""

import io
from dataclasses import dataclass, fields

import numpy as np

from huntaway.learning.arrays import Flags, Floats, Ints, entropy, softmax, unit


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
    prototypes: Floats  # (prototypes, width) unit vectors that stand for the labelled samples
    entropy_threshold: Floats  # () in bits; at or above it, an object is uncertain
    familiarity_threshold: Floats  # () below this similarity to every prototype, an object is novel

    def features(self, embeddings: Floats) -> Floats:
        return unit((embeddings - self.centre) * self.scale)

    def judge(self, embeddings: Floats) -> Verdicts:
        """Judge n objects, from (n, width) embeddings, or (n, crops, width) with several crops of each."""
        features = self.features(embeddings[:, np.newaxis] if embeddings.ndim == 2 else embeddings)
        probabilities = softmax((features @ self.weights).mean(axis=1) + self.bias)
        familiarity = (features @ self.prototypes.T).max(axis=2).mean(axis=1)
        bits = entropy(probabilities)
        novel = familiarity < self.familiarity_threshold
        doubt = bits / np.log2(max(len(self.class_ids), 2))
        return Verdicts(probabilities, bits >= self.entropy_threshold, novel, np.where(novel, 1, doubt))

    def to_bytes(self) -> bytes:
        output = io.BytesIO()
        np.savez(output, **{field.name: getattr(self, field.name) for field in fields(self)})
        return output.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Student":
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})
