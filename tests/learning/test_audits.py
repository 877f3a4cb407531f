import numpy as np
import pytest

from huntaway.learning import audits


def test_the_interval_is_wilsons():
    found = audits.accuracy([True] * 8 + [False] * 2, [0.05] * 10)
    assert (found.value, found.low, found.high) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


def test_the_interval_covers_the_truth_when_some_audits_were_thinned():
    rng = np.random.default_rng(0)
    # A busy camera, right 70% of the time, is audited a tenth as often as a quiet one that is right 95%.
    chance, accuracy = np.repeat([0.01, 0.1], [6_000, 2_000]), np.repeat([0.7, 0.95], [6_000, 2_000])
    covered = 0
    for _ in range(300):
        drawn = rng.random(len(chance)) < chance
        found = audits.accuracy(rng.random(drawn.sum()) < accuracy[drawn], chance[drawn])
        covered += found.low <= accuracy.mean() <= found.high
    assert covered >= 270
