"""Where a release's labels came from, read from the label log."""

from collections.abc import Sequence

import sqlalchemy as sa

from huntaway.store.labelling.labels import label_log, labels
from huntaway.store.labelling.tasks import classes
from huntaway.store.pool.samples import samples
from huntaway.v1 import history_pb2 as pb
from huntaway.v1.release_pb2 import Release

_PAGE = 10_000
_MOST_SUBMISSIONS = 20
_log = label_log.c


def labels_of(connection: sa.Connection, release: Release, after: int) -> list[pb.PastLabel]:
    """A page of each sample's last entry at the release's position. Erased samples are still listed."""
    later, chosen = label_log.alias("later"), label_log.alias("chosen")
    by_then = later.c.position.between(_log.position + 1, release.label_position)
    query = (
        sa.select(_log.sample_id, _log.class_id, classes.c.name, chosen.c.person, samples.c.audit_probability)
        .join_from(label_log, classes, classes.c.id == _log.class_id)
        .join(chosen, chosen.c.position == sa.func.coalesce(_log.restates, _log.position))
        .outerjoin(samples, samples.c.id == _log.sample_id)
        .where(_log.task == release.task, _log.position <= release.label_position, _log.sample_id > after)
        .where(~sa.exists().where(later.c.sample_id == _log.sample_id, by_then))
    )
    names = {each.id: each.name for each in release.classes}
    return [
        pb.PastLabel(
            sample_id=sample_id,
            class_id=class_id,
            class_name=names.get(class_id, name),
            person=person,
            audit=bool(audit),
        )
        for sample_id, class_id, name, person, audit in connection.execute(
            query.order_by(_log.sample_id).limit(_PAGE)
        )
    ]


def contributions(connection: sa.Connection, task: str, after: int, until: int) -> list[pb.Contribution]:
    query = sa.select(_log.person, sa.func.count()).where(
        _log.task == task, _log.position.between(after + 1, until)
    )
    rows = connection.execute(query.group_by(_log.person).order_by(sa.func.count().desc()))
    return [pb.Contribution(person=person, entries=entries) for person, entries in rows]


def submissions_of(connection: sa.Connection, task: str, suspects: Sequence[int]) -> list[pb.Submission]:
    """Those that gave these samples their labels, the one with most of them first."""
    query = sa.select(label_log).join(labels, labels.c.choice == _log.position)
    rows = {
        row.sample_id: row for row in connection.execute(query.where(labels.c.sample_id.in_(list(suspects))))
    }
    found: dict[str, pb.Submission] = {}
    for row in filter(None, map(rows.get, suspects)):
        first = pb.Submission(id=row.submission, person=row.person, time=row.time)
        found.setdefault(row.submission, first).suspect_sample_ids.append(row.sample_id)
    most = sorted(found.values(), key=lambda each: -len(each.suspect_sample_ids))[:_MOST_SUBMISSIONS]
    count = sa.select(sa.func.count()).where(_log.task == task, _log.inherited_from.is_(None))
    for each in most:
        each.labels = connection.execute(count.where(_log.submission == each.id)).scalar_one()
    return most
