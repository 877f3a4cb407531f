"""Real models for tests that need one but don't care how good it is."""

from huntaway.learning.distillation import Basis, Distiller
from huntaway.learning.lens import Lens
from huntaway_trainer import backbones
from tests.learning.blobs import classroom_of
from tests.running import SMALL_BACKBONE


def tiny_backbone():
    """The path of the smallest real backbone, as a LiteRT file."""
    return backbones.prepare([SMALL_BACKBONE])[0].path


def student_for(embeddings, class_ids):
    """Fitted to one class id for each embedding. With under 30 of them, it finds everything uncertain."""
    classroom = classroom_of(
        Lens.fit(embeddings, [embeddings.shape[1]]).features(embeddings), class_ids, range(len(class_ids))
    )
    return Distiller(Basis.fit(embeddings), classroom.sample_ids, embeddings).distil(
        classroom, embeddings.__getitem__
    )
