"""Real models for tests that need one but don't care how good it is."""

import numpy as np

from huntaway.learning.distillation import Basis, distil
from huntaway_trainer import backbones
from tests.running import SMALL_BACKBONE


def tiny_backbone():
    """The path of the smallest real backbone, as a LiteRT file."""
    return backbones.prepare([SMALL_BACKBONE])[0].path


def student_for(embeddings, class_ids):
    """Fitted to one class id for each embedding. With under 30 of them, it finds everything uncertain."""
    basis = Basis.fit(embeddings)
    features = basis.features(embeddings)
    no_scores = np.empty((0, len(set(class_ids))), np.float32)
    return distil(basis, features, np.asarray(class_ids), features[:0], no_scores)
