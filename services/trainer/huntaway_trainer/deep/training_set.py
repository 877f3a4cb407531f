"""What a deep training learns from. It is fixed at the start, so that it is the same after a resume."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from huntaway.learning.arrays import Floats, Ints, pack, unpack
from huntaway.learning.learner import Learner
from huntaway.learning.ridge import one_hot
from huntaway.learning.student import Student
from huntaway.learning.teaching.subsets import most_instructive

# More labels than this are cut down to the most instructive. With the pool's, the pictures take 3 GB of disk.
MOST_LABELS = 10_000


@dataclass(frozen=True)
class TrainingSet:
    sample_ids: Ints  # (n,) the labelled samples first
    labelled: Ints  # () how many those are
    targets: NDArray[np.float16]  # (n, classes) labels, and then the teacher's soft labels
    # The frozen student's head, to start from. A random one would first undo what the backbone knows.
    centre: Floats
    scale: Floats
    weights: Floats
    bias: Floats

    @classmethod
    def of(cls, learner: Learner, student: Student) -> "TrainingSet":
        """A learner holds no audit sample, and nor does this."""
        assert learner.opinions
        rows = np.arange(len(learner.labels))
        if len(rows) > MOST_LABELS:
            rows = most_instructive(learner.training_features, learner.labels, MOST_LABELS)
        labels = one_hot(np.searchsorted(learner.class_ids, learner.labels[rows]), len(student.class_ids))
        return cls(
            np.concatenate([learner.training_ids[rows], learner.sample_ids[learner.unlabelled]]),
            np.array(len(rows)),
            np.concatenate([labels, learner.opinions.probabilities[learner.unlabelled]]).astype(np.float16),
            student.centre,
            student.scale,
            student.weights,
            student.bias,
        )

    def to_bytes(self) -> bytes:
        return pack(vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> "TrainingSet":
        return cls(**unpack(data))
