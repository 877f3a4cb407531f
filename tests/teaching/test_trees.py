from xml.etree import ElementTree

import numpy as np
import pytest

from huntaway.errors import InvalidInput
from huntaway.learning.teaching.trees import teach_tree
from huntaway_trainer.teaching import results
from tests.learning.blobs import blobs


def picture(row):
    return np.zeros((10, 20, 3), np.uint8)


def test_the_drawn_examples_are_all_there_is_to_the_tree():
    features, answers = blobs([100] * 6)
    tree = teach_tree(features[:400], answers[:400])

    def by_eye(image, node=tree):
        while node.branches:
            node = max(node.branches, key=lambda branch: (features[branch.examples] @ image).mean())
        return node.answer

    assert tree.predict(features[400:]).tolist() == [by_eye(image) for image in features[400:]]
    assert np.mean(tree.predict(features[400:]) == answers[400:]) > 0.9
    assert len(teach_tree(features, answers, leaves=3).leaves()) == 3


def test_agreement_is_measured_on_what_the_tree_never_saw_and_names_stay_text():
    features, answers = blobs([100, 100], noise=0.05)
    held_out = np.arange(200) < 40
    answers[:10] = 21 - answers[:10]
    tree = results.tree(0, features, answers, held_out, {10: "<script>&", 11: "b\x01"}, picture)
    assert (tree.leaves, tree.held_out, tree.agreement) == (2, 40, 0.75)
    drawing = ElementTree.fromstring(tree.drawing)
    texts = [each.text for each in drawing.findall("{*}text")]
    assert "75.0% of 40" in texts[0]
    assert "<script>&" in texts
    assert len(drawing.findall("{*}image")) == 6


@pytest.mark.parametrize(
    ("counts", "leaves", "cause"), [([30], 0, "two classes"), ([2, 2], 0, "a few"), ([30, 30], 129, "128")]
)
def test_a_tree_that_cannot_be_is_refused(counts, leaves, cause):
    features, answers = blobs(counts)
    with pytest.raises(InvalidInput, match=cause):
        results.tree(leaves, features, answers, np.arange(len(answers)) == 0, {}, picture)
