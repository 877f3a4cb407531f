"""Where a release's labels came from, read from the label log."""

import sqlalchemy as sa

from huntaway.store.labelling.labels import label_log, labels, standing
from huntaway.store.labelling.tasks import classes
from huntaway.store.models import release_states, releases
from huntaway.store.pool.samples import samples
from huntaway.v1 import history_pb2 as pb
from huntaway.v1.release_pb2 import Release

_PAGE = 10_000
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


def suspects(connection: sa.Connection, task: str) -> list[pb.Submission]:
    """The submissions with labels that a release was held back for, and that still stand. The worst is first.

    A later release can pass with some of them, so that alone does not clear them.
    """
    state, record = release_states.get(connection, task), releases.last_held(connection, task)
    if not record or (state.best > record.release.number and not _was_mended(connection, record)):
        return []
    sample_ids = list(record.verdict.suspect_sample_ids)
    learnt_until = releases.get(connection, task, state.live).label_position if state.live else 0
    query = sa.select(label_log).join(labels, labels.c.choice == _log.position)
    query = query.where(
        labels.c.sample_id.in_(sample_ids), labels.c.position <= record.release.label_position
    )
    rows = {row.sample_id: row for row in connection.execute(query)}
    found: dict[str, pb.Submission] = {}
    for row in filter(None, map(rows.get, sample_ids)):
        first = pb.Submission(
            id=row.submission, person=row.person, time=row.time, live=row.position <= learnt_until
        )
        found.setdefault(row.submission, first).suspect_sample_ids.append(row.sample_id)
    counts = sa.select(_log.submission, sa.func.count()).join(samples, samples.c.id == _log.sample_id)
    counts = counts.where(_log.task == task, _log.submission.in_(found), standing).group_by(_log.submission)
    for submission, count in connection.execute(counts):
        found[submission].labels = count
    return sorted(found.values(), key=lambda each: -len(each.suspect_sample_ids))


def _was_mended(connection: sa.Connection, held: pb.ReleaseRecord) -> bool:
    """Whether some suspect labels were changed for the next release. If not, the alarm was a false one."""
    following = releases.get(connection, held.release.task, held.release.number + 1)
    between = _log.position.between(held.release.label_position + 1, following.label_position)
    suspected = _log.sample_id.in_(list(held.verdict.suspect_sample_ids))
    return bool(connection.scalar(sa.select(sa.exists().where(suspected, between))))
