"""How long and how hard a network is trained."""

import math
from dataclasses import dataclass

import numpy as np

from huntaway.learning.arrays import Ints

FEWEST_LABELS = 20


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int
    rate: float
    # Each step draws its rows from these, in turn.
    order: Ints
    # With these, training ends when `patience` epochs have not raised their accuracy, and the best is kept.
    validation: Ints
    steps_per_epoch: int = 0
    patience: int = 0

    @property
    def plain(self) -> bool:
        """Whether it is the first paper's: no augmentation, and no warming up."""
        return self.patience > 0


# Tuned on a split of the pool of `signs`.
_EPOCHS, _BATCH, _RATE = 12, 16, 5e-4
_MOST_STEPS = 5_000
# A GPU takes the same steps, each on more pictures.
_GPU_BATCH = 128


def for_student(labelled: Ints, unlabelled: Ints, gpu: bool) -> Recipe:
    """Takes rows of a training set. At least half of a batch is labelled, as soft labels can be wrong."""
    soft = min(len(unlabelled), len(labelled))
    per_epoch = len(labelled) + soft
    steps = min(math.ceil(_EPOCHS * per_epoch / _BATCH), _MOST_STEPS)
    batch, rng = _GPU_BATCH if gpu else _BATCH, np.random.default_rng(0)
    epochs = [
        rng.permutation(np.concatenate([labelled, rng.permutation(unlabelled)[:soft]]))
        for _ in range(math.ceil(steps * batch / per_epoch))
    ]
    return Recipe(steps, batch, _RATE, np.concatenate(epochs), validation=epochs[0][:0])


# As in the first paper, which gives no patience.
_PAPER_EPOCHS, _PAPER_BATCH, _PAPER_RATE, _PAPER_VALIDATION, _PAPER_PATIENCE = 100, 5, 1e-4, 0.15, 5


def for_backbone(labelled: Ints) -> Recipe:
    rng = np.random.default_rng(0)
    validation, rows = np.split(rng.permutation(labelled), [math.ceil(_PAPER_VALIDATION * len(labelled))])
    per_epoch = math.ceil(len(rows) / _PAPER_BATCH)
    epochs = [np.resize(rng.permutation(rows), per_epoch * _PAPER_BATCH) for _ in range(_PAPER_EPOCHS)]
    return Recipe(
        per_epoch * _PAPER_EPOCHS,
        _PAPER_BATCH,
        _PAPER_RATE,
        np.concatenate(epochs),
        validation,
        per_epoch,
        _PAPER_PATIENCE,
    )
