"""Storing sightings, and the times at which sources came up and went down."""

import math
from collections.abc import Mapping, Sequence

from huntaway.errors import HuntawayError, InvalidInput
from huntaway.names import check_text
from huntaway.store.database import Database, now
from huntaway.store.fleet import sightings
from huntaway.store.fleet.sources import Mention
from huntaway.store.labelling import tasks
from huntaway.v1.ingest_pb2 import Sighting, SourceEvent, UploadSightingsRequest
from huntaway_selector.fields import MAX_ID_LENGTH, sender_of, time_of
from huntaway_selector.gathering import outcomes

MAX_RECORDS = 1_000
_LONGEST_PATH = 4_096


def store_sightings(
    database: Database, calls: Sequence[UploadSightingsRequest]
) -> list[HuntawayError | None]:
    """For each call, why it was refused, if it was."""
    with database.reading() as connection:
        known_tasks = tasks.names(connection)
    checked = outcomes(lambda call: _check(call, known_tasks), calls)
    with database.writing() as connection:
        sightings.add(connection, [each for call in checked if isinstance(call, list) for each in call])
    return [None if isinstance(call, list) else call for call in checked]


def _check(call: UploadSightingsRequest, known_tasks: Mapping[str, str]) -> list[sightings.Incoming]:
    if max(len(call.sightings), len(call.source_events)) > MAX_RECORDS:
        raise InvalidInput(f"A call may have at most {MAX_RECORDS:,} sightings and as many source events.")
    for sighting in call.sightings:
        if not math.isfinite(sighting.start + sighting.end + sighting.confidence):
            raise InvalidInput(
                f"The sighting {sighting.id!r} has a start, end or confidence that is not a number."
            )
        if sighting.kind:
            check_text("sighting's kind", sighting.kind)
        # A sighting is worth more than the whole of its path.
        sighting.path = sighting.path.replace("\0", "")[-_LONGEST_PATH:]
    sender, received = sender_of(call), now()

    def incoming(record: Sighting | SourceEvent) -> sightings.Incoming:
        check_text("id", record.id, MAX_ID_LENGTH)
        source = Mention(
            sender, tasks.among(known_tasks, record.task), check_text("source's name", record.source)
        )
        return sightings.Incoming(source, time_of(record, received), record)

    return [*map(incoming, call.sightings), *map(incoming, call.source_events)]
