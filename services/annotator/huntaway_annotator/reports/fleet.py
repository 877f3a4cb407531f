"""A task's edges, and what they have seen."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from huntaway.errors import InvalidInput
from huntaway.store.database import now
from huntaway.store.fleet.edges import SILENCE_LIMIT, edges, sightings, source_events
from huntaway.v1.common_pb2 import Class
from huntaway.v1.ingest_pb2 import ReportEdgeRequest
from huntaway.v1.reports_pb2 import Edge, Outage, SightingCounts
from huntaway_annotator.fields import timestamp
from huntaway_annotator.labels.class_book import ClassBook

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Periods:
    since: datetime
    until: datetime
    count: int

    @classmethod
    def starting(cls, since: datetime | None, length: timedelta, count: int) -> "Periods":
        """On a whole second. With no start, the last period takes in the present."""
        try:
            since = (since or now() + timedelta(seconds=1) - length * count).replace(microsecond=0)
            return cls(since, since + length * count, count)
        except OverflowError:
            raise InvalidInput("The periods run past the years 1 to 9999.") from None

    def index(self, time: sa.ColumnElement[datetime]) -> sa.ColumnElement[int]:
        """Which period the time falls in."""
        seconds = sa.cast(sa.func.floor(sa.extract("epoch", time)), sa.BigInteger) - int(
            self.since.timestamp()
        )
        return seconds // (int((self.until - self.since).total_seconds()) // self.count)


def edges_of(connection: sa.Connection, task: str) -> list[Edge]:
    found = []
    for row in connection.execute(edges.select().order_by(edges.c.name)):
        report = ReportEdgeRequest.FromString(row.report)
        if sources := [source for source in report.sources if source.task == task]:
            alive = now() - row.seen < SILENCE_LIMIT
            found.append(
                Edge(
                    name=row.name,
                    alive=alive,
                    seen=timestamp(row.seen),
                    backlog=report.backlog,
                    sources=sources,
                )
            )
    return found


def sighting_counts(
    connection: sa.Connection, task: str, source: str, periods: Periods
) -> list[SightingCounts]:
    """The commonest class first. Those of a merged class count towards the class that it joined."""
    query = (
        sa.select(sightings.c.class_id, periods.index(sightings.c.time).label("period"), sa.func.count())
        .where(sightings.c.task == task, sightings.c.time >= periods.since, sightings.c.time < periods.until)
        .where(sightings.c.source == source if source else sa.true())
        .group_by(sightings.c.class_id, "period")
    )
    book = ClassBook(connection, task)
    series: dict[int, SightingCounts] = {}
    for class_id, period, count in connection.execute(query):
        seen = class_seen(book, class_id)
        if seen.id not in series:
            series[seen.id] = SightingCounts(
                class_id=seen.id, class_name=seen.name, kind=seen.kind, counts=[0] * periods.count
            )
        # Databases round to the second, which can carry the very last sighting past the end.
        series[seen.id].counts[min(period, periods.count - 1)] += count
    return sorted(series.values(), key=lambda each: -sum(each.counts))


def class_seen(book: ClassBook, class_id: int | None) -> Class:
    """What a sighting's class is called now. An edge may hold a release from another server."""
    return book.present(class_id) if class_id and class_id in book else Class(name=UNKNOWN)


def outages(connection: sa.Connection, task: str, source: str, periods: Periods) -> list[Outage]:
    events = source_events.c
    query = source_events.select().where(
        events.task == task, events.time < periods.until, events.source == source if source else sa.true()
    )
    by_source: defaultdict[str, list[Outage]] = defaultdict(list)
    for event in connection.execute(query.order_by(events.time)):
        history = by_source[event.source]
        down = bool(history) and not history[-1].HasField("until")
        if not event.up and not down:
            history.append(Outage(source=event.source, since=timestamp(event.time)))
        elif event.up and down and event.time <= periods.since:
            history.pop()
        elif event.up and down:
            history[-1].until.FromDatetime(event.time)
    return [outage for history in by_source.values() for outage in history]
