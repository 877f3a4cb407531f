"""The student's head: from one backbone's embedding to a class, and to whether a person should look."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from huntaway.learning.arrays import Flags, Floats, Ints, entropy, pack, softmax, unit, unpack


@dataclass(frozen=True)
class Verdicts:
    """The student's opinion of n objects."""

    probabilities: Floats  # (n, classes)
    chosen: Ints  # (n,) the place of the class to give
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
    entropy_threshold: Floats  # () in bits; at or above it, an object is uncertain
    # The head is linear, and so is sure of much that it has never met. Two distances make up for that.
    axes: NDArray[np.float16]  # (width, axes) the few directions in which the task's objects mostly vary
    whitening: Floats  # (axes,)
    prototypes: NDArray[np.float16]  # (prototypes, axes) samples whose class is known, of length 1
    unusual_threshold: Floats  # () less like every prototype than this, an object is uncertain
    novel_threshold: Floats  # () further off those axes than this, an object is novel
    thresholds: (
        Floats  # (classes,) the probability from which a class is given, or 0 for "if it is likeliest"
    )

    def judge(self, embeddings: Floats) -> Verdicts:
        """Judge n objects, from (n, width) embeddings, or (n, crops, width) with several crops of each."""
        crops = embeddings[:, np.newaxis] if embeddings.ndim == 2 else embeddings
        scaled = ((crops - self.centre) * self.scale).reshape(-1, len(self.centre))
        along = scaled @ self.axes.astype(np.float32)

        def of_objects(values: Floats) -> Floats:
            return np.asarray(values.reshape(*crops.shape[:2], *values.shape[1:]).mean(axis=1))

        probabilities = softmax(of_objects(unit(scaled) @ self.weights) + self.bias)
        familiarity = of_objects((unit(along * self.whitening) @ self.prototypes.T).max(axis=1))
        bits = entropy(probabilities)
        novel = of_objects(off_axes(scaled, along)) > self.novel_threshold
        uncertain = (bits >= self.entropy_threshold) | (familiarity < self.unusual_threshold)
        doubt = bits / np.log2(max(len(self.class_ids), 2))
        return Verdicts(
            probabilities, self.choose(probabilities), uncertain, novel, np.where(novel, 1, doubt)
        )

    def probabilities(self, embeddings: Floats) -> Floats:
        """As `judge` gives them for (n, width) embeddings, but sooner."""
        scaled = (embeddings.reshape(-1, len(self.centre)) - self.centre) * self.scale
        return softmax(unit(scaled) @ self.weights + self.bias)

    def choose(self, probabilities: Floats) -> Ints:
        """Classes that reach their thresholds come first, and those that fall short of them last."""
        standing = np.where(probabilities >= self.thresholds, 1, -1) * (self.thresholds > 0)
        return np.asarray((probabilities + standing).argmax(axis=1))

    def answers(self, embeddings: Floats) -> Ints:
        """Class ids."""
        return self.class_ids[self.choose(self.probabilities(embeddings))]

    def to_bytes(self) -> bytes:
        return pack(vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Student":
        return cls(**unpack(data))


def off_axes(rows: Floats, along: Floats) -> Floats:
    """Each row's distance from the span of some orthonormal axes, given its coordinates along them."""
    return np.asarray(np.sqrt(np.maximum(np.square(rows).sum(axis=1) - np.square(along).sum(axis=1), 0)))
