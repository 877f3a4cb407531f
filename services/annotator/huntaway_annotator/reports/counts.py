"""Sightings by class and period: all of them, those over each line, and those in each zone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from huntaway.store.database import Connection
from huntaway.store.fleet import routes, sightings
from huntaway.store.fleet.sightings import Count, Span
from huntaway.store.fleet.sources import Source
from huntaway.v1.reports_pb2 import CountSightingsResponse, LineCounts, SightingCounts, ZoneCounts
from huntaway_annotator.labels.class_book import ClassBook
from huntaway_annotator.reports.fleet import Periods, class_seen


def sighting_counts(
    connection: Connection, task: str, chosen: Sequence[Source] | None, periods: Periods
) -> CountSightingsResponse:
    """Without its times and outages."""
    ids = None if chosen is None else [each.id for each in chosen]
    span = Span(task, ids, periods.since, periods.until, (periods.until - periods.since) / periods.count)
    book = ClassBook(connection, task)

    def by_class(rows: Iterable[Count]) -> list[SightingCounts]:
        """The commonest first. Those of a merged class count towards the class that it joined."""
        series: dict[tuple[int, str], SightingCounts] = {}
        for row in rows:
            seen, none = class_seen(book, row.class_id, row.kind), [0] * periods.count
            if (key := (seen.id, seen.name)) not in series:
                series[key] = SightingCounts(
                    class_id=seen.id, class_name=seen.name, kind=seen.kind, counts=none, crowded=none
                )
            # Databases round to the second, which can carry the very last sighting past the end.
            period = min(row.period, periods.count - 1)
            series[key].counts[period] += row.number
            series[key].crowded[period] += row.crowded
        return sorted(series.values(), key=lambda each: -sum(each.counts))

    crossed, stayed = defaultdict(list), defaultdict(list)
    for line, direction, count in routes.count_crossings(connection, span):
        crossed[line, direction].append(count)
    for stays in routes.count_stays(connection, span):
        stayed[stays.zone].append(stays)
    classes = by_class(sightings.count(connection, span))
    counted = CountSightingsResponse(
        classes=classes,
        at_least=any(any(each.crowded) for each in classes),
        lines=[
            LineCounts(line=line, direction=direction, classes=by_class(rows))
            for (line, direction), rows in sorted(crossed.items())
        ],
        zones=[
            ZoneCounts(
                zone=zone,
                classes=by_class(each.counted for each in rows if each.longest),
                visits=sum(each.counted.number for each in rows),
                seconds=sum(each.seconds for each in rows),
            )
            for zone, rows in sorted(stayed.items())
        ],
    )
    if not classes and (earlier := sightings.last_before(connection, span)):
        counted.earlier.FromDatetime(earlier)
    return counted
