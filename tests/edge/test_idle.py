"""What an edge sends while nobody labels."""

import math
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from huntaway_edge.metrics import Metrics
from huntaway_edge.releases.model import Opinion
from huntaway_edge.sightings import Sighting
from huntaway_edge.sources import simulated
from huntaway_edge.uplink import forwarding
from huntaway_edge.uplink.budget import Budget
from huntaway_edge.vision.crops import Crop

NOW = datetime.now(UTC)


@pytest.fixture
def watch(monkeypatch):
    """Shows a source one new object a second, and returns the origins of the samples that it forwards."""
    monkeypatch.setattr(forwarding, "_HALVING_SAMPLES", 10)
    sent, second, rng = [], 0, np.random.default_rng(0)
    spool = SimpleNamespace(put=lambda sample, _usefulness: sent.append(sample.origin))
    forwarder = forwarding.Forwarder(spool, Budget(lambda: second), Metrics(), lambda: second)

    def watch(seconds, release=1, path=None):
        nonlocal second
        sent.clear()
        for _ in range(seconds):
            second += 1
            opinion = Opinion(release=release, uncertain=True)
            sighting = Sighting(str(second), "default", "road", NOW, 0, 1, None, opinion, path)
            forwarder.offer(sighting, Crop(rng.integers(256, size=(8, 8, 3), dtype=np.uint8), NOW))
        return list(sent)

    return watch


def test_a_busy_camera_slows_to_two_samples_a_minute_until_the_next_release(watch):
    assert len(watch(60)) == 60
    watch(1_200)
    idle = watch(3_600)
    assert 100 <= len(idle) <= 150
    # The audit samples still stand for all the objects.
    assert sum(1 / each.audit_probability for each in idle if each.audit_probability) == pytest.approx(
        3_600, rel=0.5
    )
    assert len(watch(60, release=2)) == 60


def test_a_file_is_never_slowed(watch):
    assert len(watch(200, path="clip.mp4")) == 200


def test_the_simulated_belt_rests_until_the_next_release():
    belt, release = simulated.Conveyor(), 0
    belt.release = lambda: release
    began = math.floor(belt._began)

    def parts(start, end):
        return sum(map(belt.sets_off, range(began + start, began + end)))

    assert (parts(1, 121), parts(121, 121 + 610)) == (120, 10)
    release = 1
    assert parts(1_000, 1_120) == 120
    empty, later = simulated.film(0, iter([0, 50]), lambda _: False)
    assert np.array_equal(empty.pixels, later.pixels)
