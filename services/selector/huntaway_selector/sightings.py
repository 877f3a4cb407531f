"""Storing sightings, and the times at which sources came up and went down."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from huntaway.errors import HuntawayError, InvalidInput
from huntaway.names import check_text, task_name
from huntaway.store.database import Database, insert_new, now
from huntaway.store.fleet.edges import sightings, source_events
from huntaway.store.labelling import tasks
from huntaway.store.pool.samples import box_values
from huntaway.v1.ingest_pb2 import Sighting, SourceEvent, UploadSightingsRequest
from huntaway_selector.fields import MAX_ID_LENGTH, time_of
from huntaway_selector.gathering import outcomes

MAX_RECORDS = 1_000

_Rows = list[dict[str, Any]]


def store_sightings(
    database: Database, calls: Sequence[UploadSightingsRequest]
) -> list[HuntawayError | None]:
    """For each call, why it was refused, if it was."""
    with database.reading() as connection:
        known_tasks = tasks.names(connection)
    checked = outcomes(lambda call: _check(call, known_tasks), calls)
    accepted = [call for call in checked if isinstance(call, tuple)]
    with database.writing() as connection:
        insert_new(connection, sightings, [row for seen, _ in accepted for row in seen])
        insert_new(connection, source_events, [row for _, events in accepted for row in events])
    return [None if isinstance(call, tuple) else call for call in checked]


def _check(call: UploadSightingsRequest, known_tasks: Collection[str]) -> tuple[_Rows, _Rows]:
    if max(len(call.sightings), len(call.source_events)) > MAX_RECORDS:
        raise InvalidInput(f"A call may have at most {MAX_RECORDS:,} sightings and as many source events.")
    edge, received = check_text("edge's name", call.edge), now()
    seen = [_row(each, edge, received) | _what_was_seen(each) for each in call.sightings]
    events = [_row(each, edge, received) | {"up": each.up} for each in call.source_events]
    for row in (*seen, *events):
        tasks.among(known_tasks, row["task"])
    return seen, events


def _row(record: Sighting | SourceEvent, edge: str, received: datetime) -> dict[str, Any]:
    return {
        "task": task_name(record.task),
        "id": check_text("id", record.id, MAX_ID_LENGTH),
        "edge": edge,
        "source": check_text("source's name", record.source),
        "time": time_of(record, received),
        "received": received,
    }


def _what_was_seen(sighting: Sighting) -> dict[str, Any]:
    if not math.isfinite(sighting.start + sighting.end + sighting.confidence):
        raise InvalidInput(
            f"The sighting {sighting.id!r} has a start, end or confidence that is not a number."
        )
    return {
        "start": sighting.start,
        "end": sighting.end,
        **box_values(sighting.box if sighting.HasField("box") else None),
        "class_id": sighting.class_id or None,
        "confidence": sighting.confidence,
        "release": sighting.release or None,
    }
