from collections import Counter
from datetime import timedelta

import numpy as np
import pytest

from huntaway.errors import InvalidInput
from huntaway.store import work_leases
from huntaway.store.database import now
from huntaway.store.files.blobs import digest_of
from huntaway.store.fleet.sightings import sightings, source_events
from huntaway.store.labelling import labels, tasks, training
from huntaway.store.pool import shortlists
from huntaway.store.pool.samples import samples
from huntaway.v1 import ingest_pb2, selector_pb2
from huntaway_selector import leasing
from huntaway_selector.ranking import Rankers
from huntaway_selector.retention import Limits, Retention
from huntaway_selector.sightings import store_sightings
from tests.store.pools import add, column, embed, label, picture, sweep


def retain(store, **limits):
    retention = Retention(store.database, Limits(**limits), np.random.default_rng(0))
    while retention.step():
        pass
    return retention


def age(store, table, days):
    with store.database.writing() as connection:
        connection.execute(table.update().values(received=now() - timedelta(days=days)))


@pytest.fixture
def precious(store):
    """Samples that nothing may shed."""
    labelled = add(store, sighting_id="a")
    label(store, *labelled)
    inheriting = add(store, sighting_id="a")
    led_by_unlabelled = add(store, 2, sighting_id="b")
    label(store, led_by_unlabelled[1])
    retracted = add(store)
    label(store, *retracted)
    with store.database.writing() as connection:
        labels.append(connection, "default", "undo", [labels.Entry(*retracted, None, "ann")])
    on_screen = add(store)
    request = selector_pb2.LeaseBatchRequest(batch_id="b", sample_ids=on_screen)
    leasing.lease(store.database, Rankers(store), request)
    return [*labelled, *inheriting, *led_by_unlabelled, *retracted, *on_screen, *add(store, 3, edge="")]


def test_only_unlabelled_camera_samples_give_way_to_the_size_limit(store, precious):
    add(store, 10)
    retain(store, pool=1)
    assert column(store) == precious


def test_old_samples_go_with_their_files_and_nothing_is_refitted(store, precious):
    image = picture()
    add(store, image=image, sighting_id="long")
    add(store, audit_probability=0.05)
    age(store, samples, 91)
    young = add(store, sighting_id="long", time={"seconds": 1})  # from an edge whose clock is wrong
    with store.database.reading() as connection:
        revision = tasks.get(connection, "default").revision
    retain(store)
    sweep(store)
    assert column(store) == precious + young
    assert column(store, samples.c.leader_id)[-1] is None
    assert not store.blobs.has(digest_of(image))
    with store.database.reading() as connection:
        assert (tasks.get(connection, "default").revision, training.erasures(connection, "default")) == (
            revision,
            0,
        )


def test_near_duplicates_go_first_and_then_what_the_busiest_source_sent(store):
    rare, (leader, *_) = add(store, 3, source="lane"), add(store, 10, source="yard", sighting_id="parked")
    retention = retain(store, pool=40)
    assert len(column(store)) == 13
    add(store, 60, source="road")
    assert retention.step()
    assert Counter(column(store, samples.c.source)) == {"lane": 3, "yard": 1, "road": 34}
    assert column(store)[:4] == [*rare, leader]


def test_of_embedded_samples_the_look_alikes_go_and_the_unusual_stay(store):
    rng = np.random.default_rng(0)
    unusual, alike = add(store, 10), add(store, 30)
    vectors = np.vstack([rng.normal(size=(10, 64)), rng.normal(size=64) + rng.normal(size=(30, 64)) / 20])
    embed(store, unusual + alike, vectors)
    just_come = add(store)
    retain(store, pool=15)
    assert len(column(store)) == 15
    assert {*unusual, alike[-1], *just_come} <= set(column(store))


def test_memory_of_a_pool_that_is_renewed_stays_bounded(store, monkeypatch):
    monkeypatch.setattr(shortlists, "SHORTLIST", 10)
    remembered, rng = shortlists.Shortlists("default"), np.random.default_rng(0)
    for _ in range(8):
        embed(store, add(store, 10), rng.normal(size=(10, 8)))
        retain(store, pool=10)
        with store.database.reading() as connection:
            ids = remembered.embedded(connection, "made-up")
        assert set(column(store)) <= set(ids)
        assert len(ids) <= 20
    with store.database.reading() as connection:
        assert remembered.counts(connection, "made-up").embedded > 40


def test_audit_samples_are_thinned_at_random_and_stand_for_as_many_as_before(store):
    add(store, 600, source="busy", audit_probability=0.04)
    add(store, 150, source="quiet", audit_probability=0.01)
    others = add(store, 100)
    retain(store, pool=400)
    rows = list(zip(column(store, samples.c.source), column(store, samples.c.audit_probability), strict=True))
    assert 300 < len(rows) <= 400
    assert set(others) & set(column(store))
    for source in ("busy", "quiet"):
        assert sum(1 / p for each, p in rows if each == source) == pytest.approx(15_000, rel=0.25)


def test_a_few_audit_samples_are_left_alone(store):
    audits = add(store, 5, audit_probability=0.05)
    add(store, 40)
    retain(store, pool=20)
    assert column(store)[:5] == audits
    assert column(store, samples.c.audit_probability)[:5] == [pytest.approx(0.05)] * 5


def test_one_replica_sheds_at_a_time(store, replica):
    add(store, 10)
    with replica.database.writing() as connection:
        work_leases.take(connection, "retention", "another", 600)
    retain(store, pool=1)
    assert len(column(store)) == 10


def test_old_sightings_go_but_a_sources_state_is_remembered(store):
    def send(*numbers):
        records = [{"id": str(number), "source": "gate", "time": {"seconds": number}} for number in numbers]
        call = ingest_pb2.UploadSightingsRequest(edge="e", sightings=records, source_events=records)
        store_sightings(store.database, [call])

    send(1, 2)
    for table in (sightings, source_events):
        age(store, table, 401)
    send(3)
    retain(store)
    assert (column(store, sightings.c.id), column(store, source_events.c.id)) == (["3"], ["2", "3"])


@pytest.mark.parametrize("text", ["0", "-1", "1.5", "lots", "99999999"])
def test_a_limit_that_makes_no_sense_is_refused(text):
    assert Limits.read({"HUNTAWAY_SAMPLE_DAYS": "7"}) == Limits(sample_days=7)
    with pytest.raises(InvalidInput, match="HUNTAWAY_SAMPLE_DAYS"):
        Limits.read({"HUNTAWAY_SAMPLE_DAYS": text})
