"""Real models for tests that need one but don't care how good it is."""

from huntaway.learning.distillation import Basis, Distiller
from huntaway.learning.projection import Projection
from huntaway_trainer.networks import backbones
from tests.learning.blobs import learner_of
from tests.running import SMALL_BACKBONE


def tiny_backbone():
    """The path of the smallest real backbone, as a LiteRT file."""
    return backbones.prepare([SMALL_BACKBONE])[0].path


def student_for(embeddings, class_ids):
    """Fitted to one class id for each embedding. With under 30 of them, it finds everything uncertain."""
    learner = learner_of(
        Projection.fit(embeddings, [embeddings.shape[1]]).features(embeddings),
        class_ids,
        range(len(class_ids)),
    )
    return Distiller(Basis.fit(embeddings), learner.sample_ids, embeddings).distil(
        learner, embeddings.__getitem__
    )
