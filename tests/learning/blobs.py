"""Made-up features for tests of the mathematics."""

import numpy as np

from huntaway.learning.arrays import unit
from huntaway.learning.learner import Learner


def blobs(counts, width=32, noise=0.15, seed=0):
    """Unit vectors around one centre for each class, and their class ids, which start at 10."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    centres = unit(rng.standard_normal((len(counts), width)))
    return unit(centres[classes] + noise * rng.standard_normal((len(classes), width))), classes + 10


def learner_of(features, labels=(), labelled=()):
    learner = Learner(np.arange(len(features)), features)
    learner.learn({int(row): int(labels[row]) for row in labelled}, lambda rows: (rows, features[rows]))
    return learner


def first_of_each(labels, count=1):
    return [row for label in np.unique(labels) for row in np.flatnonzero(labels == label)[:count]]
