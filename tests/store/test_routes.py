from datetime import timedelta

from huntaway.v1.ingest_pb2 import UploadSightingsRequest
from huntaway_annotator.reports.counts import sighting_counts
from huntaway_annotator.reports.fleet import Periods
from huntaway_selector.sightings import store_sightings
from tests.annotator.test_routes import NOON, traffic


def test_every_database_counts_routes_alike(database):
    call = UploadSightingsRequest(edge="shed", sightings=[each.as_message() for each in traffic("default")])
    assert store_sightings(database, [call, call]) == [None, None]
    with database.reading() as connection:
        counted = sighting_counts(
            connection, "default", None, Periods.starting(NOON, timedelta(minutes=1), 2)
        )
    assert counted.classes[0].crowded == [1, 0]
    assert [each.classes[0].counts for each in counted.lines] == [[2, 0], [0, 1]]
    assert [(each.classes[0].counts[0], each.visits) for each in counted.zones] == [(1, 2), (2, 3)]
