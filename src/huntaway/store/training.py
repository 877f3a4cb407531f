"""Which samples models may learn from. The selector and the trainer must agree on this."""

import sqlalchemy as sa

from huntaway.store.labels import labels
from huntaway.store.samples import samples, tombstones
from huntaway.store.tasks import classes
from huntaway.v1 import common_pb2

_sibling = samples.alias("sibling")
_leaders_label = labels.alias("leaders_label")

# Not `IS NULL`, which would tempt SQLite to scan every leader through the index on this column.
is_leader = sa.func.coalesce(samples.c.leader_id, 0) == 0

# Neither an audit sample nor another crop of its sighting, or the audit would flatter the model.
not_audited = (sa.func.coalesce(samples.c.audit_probability, 0) == 0) & ~sa.exists().where(
    _sibling.c.task == samples.c.task,
    _sibling.c.sighting_id == samples.c.sighting_id,
    sa.func.coalesce(_sibling.c.audit_probability, 0) > 0,
)

unlabelled = ~sa.exists().where(labels.c.sample_id == samples.c.id)

# Near-duplicates are one vote. One that a person has told apart from its leader is a vote of its own.
own_vote = ~sa.exists().where(
    _leaders_label.c.sample_id == samples.c.leader_id, _leaders_label.c.class_id == labels.c.class_id
)

_usable = labels.join(samples).join(classes, classes.c.id == labels.c.class_id)


def lessons(connection: sa.Connection, task: str) -> dict[int, int]:
    """The class of each sample to train on, by sample id."""
    return dict(connection.execute(_votes(task).where(not_audited)).all())


def audits(connection: sa.Connection, task: str) -> list[sa.Row[int, int, float]]:
    """The id, class and audit probability of each sample to score on."""
    query = _votes(task).add_columns(samples.c.audit_probability)
    return list(connection.execute(query.where(samples.c.task == task, samples.c.audit_probability > 0)))


def erasures(connection: sa.Connection, task: str) -> int:
    """When this changes, whatever remembers the task's samples must start again."""
    return connection.execute(sa.select(sa.func.count()).where(tombstones.c.task == task)).scalar_one()


def _votes(task: str) -> sa.Select[int, int]:
    return (
        sa.select(labels.c.sample_id, labels.c.class_id)
        .select_from(_usable)
        .where(labels.c.task == task, classes.c.kind != common_pb2.CLASS_KIND_UNUSABLE, own_vote)
    )
