"""Samples with their labels. A near-duplicate that has no label of its own has its leader's."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from huntaway.store.labelling.labels import label_log, labels
from huntaway.store.pool.samples import first_path, origin_of, samples
from huntaway.v1.library_pb2 import Label, Sample
from huntaway_annotator.fields import timestamp

_own = labels.alias("own")
_leaders = labels.alias("leaders")
_choice = label_log.alias("choice")

# A person or an import labelled this very sample, rather than a near-duplicate of it.
labelled_itself = (
    sa.exists()
    .where(
        _own.c.sample_id == samples.c.id,
        _choice.c.position == _own.c.choice,
        _choice.c.inherited_from.is_(None),
    )
    .correlate(samples)
)


def with_labels(task: str) -> sa.Select[Any]:
    """The columns of `samples`, with `path`, `class_id`, `person`, `labelled`, `position` and `inherited`."""
    joined = (
        samples.outerjoin(_own, _own.c.sample_id == samples.c.id)
        .outerjoin(_leaders, _leaders.c.sample_id == samples.c.leader_id)
        .outerjoin(_choice, _choice.c.position == sa.func.coalesce(_own.c.choice, _leaders.c.choice))
    )
    columns = (
        sa.func.coalesce(_own.c.class_id, _leaders.c.class_id).label("class_id"),
        _choice.c.person,
        _choice.c.time.label("labelled"),
        _choice.c.position,
        (_own.c.sample_id.is_(None) | _choice.c.inherited_from.is_not(None)).label("inherited"),
    )
    return sa.select(samples, first_path, *columns).select_from(joined).where(samples.c.task == task)


def rows(connection: sa.Connection, task: str, sample_ids: Sequence[int]) -> dict[int, sa.Row[Any]]:
    """`with_labels` for those of the samples that exist."""
    query = with_labels(task).where(samples.c.id.in_(list(sample_ids)))
    return {row.id: row for row in connection.execute(query)}


def describe(connection: sa.Connection, task: str, sample_ids: Sequence[int]) -> list[Sample]:
    """Those of the samples that exist, in the order given."""
    found = rows(connection, task, sample_ids)
    following = followers(connection, list(found))
    return [
        Sample(id=row.id, origin=origin_of(row), label=_label(row), near_duplicate_ids=following[row.id])
        for row in map(found.get, sample_ids)
        if row
    ]


def followers(connection: sa.Connection, sample_ids: Sequence[int]) -> defaultdict[int, list[int]]:
    """The near-duplicates that each sample stands for."""
    query = sa.select(samples.c.leader_id, samples.c.id).where(
        samples.c.leader_id.in_(list(sample_ids)), ~labelled_itself
    )
    found = defaultdict(list)
    for leader_id, sample_id in connection.execute(query):
        found[leader_id].append(sample_id)
    return found


def label_counts(connection: sa.Connection, task: str) -> Counter[int]:
    """How many samples have each class."""
    own = (
        sa.select(labels.c.class_id, sa.func.count()).where(labels.c.task == task).group_by(labels.c.class_id)
    )
    late = own.join(samples, samples.c.leader_id == labels.c.sample_id).where(
        ~sa.exists().where(_own.c.sample_id == samples.c.id)
    )
    return Counter(dict(connection.execute(own).all())) + Counter(dict(connection.execute(late).all()))


def _label(row: sa.Row[Any]) -> Label | None:
    if row.class_id is None:
        return None
    return Label(
        class_id=row.class_id,
        person=row.person,
        time=timestamp(row.labelled),
        position=row.position,
        inherited=row.inherited,
    )
