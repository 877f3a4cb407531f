import numpy as np

from huntaway.learning.paper_head import PaperHead
from tests.learning.blobs import blobs


def test_training_takes_it_from_chance_to_nearly_always_right():
    embeddings, labels = blobs([150] * 4, noise=0.1)
    embeddings, classes = embeddings * 10, labels - 10
    head = PaperHead(32, 4, np.random.default_rng(0))
    before = np.mean(head.probabilities(embeddings[400:]).argmax(axis=1) == classes[400:])
    head.train(embeddings[:400], classes[:400])
    assert before < 0.6
    assert np.mean(head.probabilities(embeddings[400:]).argmax(axis=1) == classes[400:]) > 0.95
