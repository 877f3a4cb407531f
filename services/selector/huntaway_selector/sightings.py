"""Storing sightings, and the times at which sources came up and went down."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from huntaway.errors import InvalidInput
from huntaway.names import check_text, task_name
from huntaway.store import tasks
from huntaway.store.database import Database, now
from huntaway.store.fleet import sightings, source_events
from huntaway.store.samples import box_values
from huntaway.v1.ingest_pb2 import Sighting, SourceEvent, UploadSightingsRequest
from huntaway_selector.fields import MAX_ID_LENGTH, time_of

MAX_RECORDS = 1_000


def store_sightings(database: Database, request: UploadSightingsRequest) -> None:
    if max(len(request.sightings), len(request.source_events)) > MAX_RECORDS:
        raise InvalidInput(f"A call may have at most {MAX_RECORDS:,} sightings and as many source events.")
    edge, received = check_text("edge's name", request.edge), now()
    seen = [_row(each, edge, received) | _what_was_seen(each) for each in request.sightings]
    events = [_row(each, edge, received) | {"up": each.up} for each in request.source_events]
    with database.writing() as connection:
        _insert_new(connection, sightings, seen)
        _insert_new(connection, source_events, events)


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


def _insert_new(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    for task in {row["task"] for row in rows}:
        tasks.get(connection, task)
        sent = {row["id"]: row for row in rows if row["task"] == task}
        stored = set(
            connection.scalars(sa.select(table.c.id).where(table.c.task == task, table.c.id.in_(sent)))
        )
        if new := [row for key, row in sent.items() if key not in stored]:
            connection.execute(table.insert(), new)
