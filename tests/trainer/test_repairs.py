"""Model files that rot in the store."""

import asyncio

import pytest

from huntaway.errors import NotFound
from huntaway.store.files.blobs import FolderBlobs
from huntaway.store.models import release_states, releases
from huntaway.v1.history_pb2 import STANDING_HELD
from huntaway_annotator.reports import health
from huntaway_trainer.releases.announcements import Announcements
from huntaway_trainer.releases.repairs import Repairs
from tests.trainer.bench import TASK, Bench
from tests.trainer.test_schedule import warnings


@pytest.fixture
def bench(store, tmp_path):
    made = Bench(store, tmp_path)
    made.label(made.add("ab" * 15))
    made.label(made.add("ab" * 20, audit=True))
    made.fit()
    return made


def damage(bench, part):
    file = getattr(bench.read(releases.live), part)
    next(bench.store.blobs._folder.rglob(file.sha256)).write_bytes(b"rot")
    return file.sha256


def live_is_whole(bench):
    release = bench.read(releases.live)
    return all(
        bench.store.blobs.get_intact(each.sha256) for each in (release.backbone, release.basis, release.head)
    )


@pytest.mark.parametrize("part", ["backbone", "basis", "head"])
def test_a_damaged_file_is_rebuilt_unasked_and_status_says_so(bench, part):
    damage(bench, part)
    Repairs(bench.store, [bench.backbone]).step()
    assert "damaged" in warnings(bench)
    bench.fit()
    assert live_is_whole(bench)
    assert warnings(bench) == "A file of release 1 was damaged. It was rebuilt, but check the disk."


@pytest.mark.parametrize("part", ["basis", "head"])
def test_releases_go_on_and_are_still_judged(bench, part):
    bench.label(bench.add("a"))
    bench.fit()
    damage(bench, part)
    bench.label(bench.add("a" * 60), "b", person="bo")
    assert bench.fit().verdict.standing == STANDING_HELD
    bench.retract("bo")
    assert bench.fit().release.number == bench.live == 4 and live_is_whole(bench)
    assert "was damaged" in warnings(bench)


def test_a_pin_to_a_damaged_release_brings_one_new_release_and_a_warning(bench):
    bench.write(release_states.pin, release_states.WHOLE_TASK, 1, "ann")
    bench.label(bench.add("a"))
    bench.fit()
    damage(bench, "head")
    for _ in range(3):
        Repairs(bench.store, [bench.backbone]).step()
        assert bench.fit().release.number == 3
    assert "Release 1 has a damaged file" in warnings(bench) and "Lift its pin" in warnings(bench)


def test_an_edge_gets_no_damaged_file_and_its_request_brings_a_check(bench):
    digest, checks = damage(bench, "head"), []

    async def fetch():
        await Announcements(bench.store, lambda: checks.append(1)).file(TASK, 1, digest, 0)

    with pytest.raises(NotFound, match="damaged"):
        asyncio.run(fetch())
    assert checks


def test_status_warns_of_a_full_disk(bench, tmp_path):
    assert not warnings(bench)
    with bench.store.database.reading() as connection:
        (warning,) = health.warnings(connection, FolderBlobs(tmp_path, reserve_bytes=2**60), TASK)
    assert "is full" in warning
