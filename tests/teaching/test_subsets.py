import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from huntaway.learning import ridge
from huntaway.learning.teaching import subsets
from tests.learning.blobs import blobs


def accuracy(features, labels, rows, test):
    class_ids, classes = np.unique(labels[rows], return_inverse=True)
    inputs = ridge.with_intercept(features)
    guesses = (inputs[test] @ ridge.fit(inputs[rows], classes).weights).argmax(axis=1)
    return np.mean(class_ids[guesses] == labels[test])


@settings(max_examples=25)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=6), st.integers(0, 100), st.booleans())
def test_a_subset_has_the_size_asked_for_and_every_class(counts, count, all_alike):
    features, labels = blobs(counts, width=8)
    rows = subsets.most_instructive(features[[0] * len(labels)] if all_alike else features, labels, count)
    assert len(set(rows)) == len(rows) == min(max(count, len(counts)), len(labels))
    assert set(labels[rows]) == set(labels)


def test_it_teaches_far_more_than_a_random_subset():
    features, labels = blobs([400] * 5, noise=0.35)
    test = np.arange(1_000, 2_000)
    taught = accuracy(features, labels, subsets.most_instructive(features[:1_000], labels[:1_000], 40), test)
    drawn = [subsets.at_random(labels[:1_000], 40, np.random.default_rng(seed)) for seed in range(10)]
    assert taught > max(accuracy(features, labels, rows, test) for rows in drawn) + 0.03


def test_wrong_labels_are_not_taken_for_instructive():
    features, truth = blobs([300] * 4, noise=0.2)
    labels = np.where(np.arange(len(truth)) % 10, truth, (truth + 1) % 4 + 10)
    rows = subsets.most_instructive(features, labels, 120)
    assert np.mean(labels[rows] != truth[rows]) < 0.04
