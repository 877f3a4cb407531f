"""Taking people's choices back."""

import uuid
from collections.abc import Sequence

import sqlalchemy as sa

from huntaway.store.database import chunks
from huntaway.store.labelling import labels
from huntaway.store.labelling.labels import Entry, label_log, standing
from huntaway.store.pool.samples import samples
from huntaway_annotator.fields import Condition
from huntaway_annotator.labels.class_book import ClassBook


def choices(connection: sa.Connection, task: str, conditions: Sequence[Condition]) -> dict[int, int]:
    """The sample of each standing choice that meets the conditions on `label_log`, by position."""
    query = (
        sa.select(label_log.c.position, label_log.c.sample_id)
        .join(samples, samples.c.id == label_log.c.sample_id)
        .where(label_log.c.task == task, standing, *conditions)
    )
    return dict(connection.execute(query).all())


def retract(connection: sa.Connection, task: str, by: str, doomed: dict[int, int]) -> None:
    """Take back what `choices` found. Each sample is left with its newest other choice, if it has one."""
    book = ClassBook(connection, task)
    survivors: dict[int, tuple[int | None, int]] = {}
    for chunk in chunks(sorted(set(doomed.values()))):
        query = label_log.select().where(label_log.c.sample_id.in_(chunk), standing)
        for row in connection.execute(query.order_by(label_log.c.position)):
            if row.position not in doomed:
                survivors[row.sample_id] = book.successor(row.class_id), row.position
    entries = []
    for position, sample_id in doomed.items():
        class_id, survivor = survivors.get(sample_id, (None, None))
        entries.append(Entry(sample_id, class_id, by, retracts=position, restates=survivor))
    labels.append(connection, task, uuid.uuid4().hex, entries)
