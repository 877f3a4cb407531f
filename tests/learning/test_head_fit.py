"""What is kept between refits must give the answers of a fit from nothing."""

import copy

import numpy as np
import pytest

from huntaway.learning import ridge
from huntaway.learning.arrays import softmax
from huntaway.learning.calibration import sharpness_for
from huntaway.learning.head_fit import HeadFit, Targets
from tests.learning.blobs import blobs


def test_a_head_follows_new_changed_and_dropped_labels_and_a_new_class():
    rng, inputs = np.random.default_rng(0), ridge.with_intercept(blobs([100] * 3)[0])
    head, rows, classes = HeadFit(inputs[:100], 0.15), np.arange(100), np.full(300, -1)
    for step, count in enumerate([2, 2, 2, 3, 3, 3]):
        kept, added = rows != (7 if step == 4 else -1), np.arange(100, 120) + 20 * step
        head.change(kept, inputs[added])
        rows = np.concatenate([rows[kept], added])
        classes[rng.choice(rows, 60)] = rng.integers(-1, count, size=60)
        soft_rows = np.flatnonzero(classes[rows] < 0)
        soft = softmax(rng.standard_normal((len(soft_rows), count), np.float32))
        found = head.fit(Targets(classes[rows], soft_rows, soft))

        targets, others = np.eye(count)[classes[rows]], inputs[rows].astype(float)
        targets[soft_rows] = soft

        def solved(inputs, targets):
            return np.linalg.solve(inputs.T @ inputs + 0.15 * np.eye(inputs.shape[1]), inputs.T @ targets)

        evening = ridge.evening(weights := solved(others, targets))
        assert head.weights == pytest.approx(weights * evening, abs=1e-3)
        assert found[0] == pytest.approx(others[0] @ solved(others[1:], targets[1:]) * evening, abs=1e-3)


def test_an_updated_inverse_is_the_inverse_and_a_copy_learns_by_itself():
    inputs, gram = ridge.with_intercept(blobs([300] * 3)[0]), ridge.Gram()
    for end in range(300, 800, 10):
        copy.copy(gram).inverse(np.vstack([inputs[: end - 10], inputs[-5:]]), 0.25)
        found = gram.inverse(inputs[:end], 0.25)
        assert found == pytest.approx(ridge.inverted(inputs[:end].T @ inputs[:end], 0.25), abs=1e-4)


@pytest.mark.parametrize(("accuracy", "claimed"), [(0.6, 0.6), (0.9, 0.9), (0, 0.555), (1, 0.965)])
def test_a_sharpness_gives_the_accuracy_that_is_asked_for_or_the_nearest(accuracy, claimed):
    scores = np.column_stack([np.linspace(0.8, 1.15, 50), np.full(50, 0.8)]).astype(np.float32)
    found = softmax(scores * sharpness_for(scores, accuracy)).max(axis=1).mean()
    assert found == pytest.approx(claimed, abs=0.02)
