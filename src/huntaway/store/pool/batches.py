"""Leases of samples to people. The selector writes them."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from huntaway.store.database import Time, metadata, now
from huntaway.store.labelling.training import unlabelled
from huntaway.store.pool.samples import samples
from huntaway.v1.selector_pb2 import Batch

batches = sa.Table(
    "batches",
    metadata,
    sa.Column("task", sa.ForeignKey("tasks.name"), primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("expires", Time, nullable=False),
    # The Batch message, so that asking again gives the same pre-labels.
    sa.Column("content", sa.LargeBinary, nullable=False),
    info={"transient": True},
)

# The primary key is what keeps a sample from two people at once.
leases = sa.Table(
    "leases",
    metadata,
    sa.Column("sample_id", sa.ForeignKey("samples.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("batch_id", sa.Text, nullable=False),
    sa.ForeignKeyConstraint(["task", "batch_id"], ["batches.task", "batches.id"], ondelete="CASCADE"),
    sa.Index(None, "task", "batch_id"),
    info={"transient": True},
)


def holder_and_pre_labels(connection: sa.Connection, task: str, batch_id: str) -> tuple[str, dict[int, int]]:
    """Who holds the batch, and its pre-labels by sample id. Nothing, once its lease has ended."""
    row = connection.execute(batches.select().filter_by(task=task, id=batch_id)).first()
    if row is None:
        return "", {}
    tiles = Batch.FromString(row.content).tiles
    return row.person, {tile.sample_id: tile.pre_label for tile in tiles}


def leased(connection: sa.Connection, task: str) -> Sequence[int]:
    return connection.scalars(sa.select(leases.c.sample_id).where(leases.c.task == task)).all()


def extend(connection: sa.Connection, task: str, batch_id: str, expires: datetime) -> bool:
    """False if the lease has ended."""
    lasting = _named(task, batch_id) & (batches.c.expires > now())
    return bool(connection.execute(batches.update().where(lasting).values(expires=expires)).rowcount)


def end(connection: sa.Connection, task: str, batch_id: str) -> None:
    connection.execute(batches.delete().where(_named(task, batch_id)))


def any_expired(connection: sa.Connection) -> bool:
    return connection.execute(sa.select(sa.exists().where(batches.c.expires <= now()))).scalar_one()


def end_expired(connection: sa.Connection) -> None:
    connection.execute(batches.delete().where(batches.c.expires <= now()))


def add(connection: sa.Connection, batch: Batch, person: str, expires: datetime) -> None:
    connection.execute(
        batches.insert().values(
            task=batch.task, id=batch.id, person=person, expires=expires, content=batch.SerializeToString()
        )
    )
    connection.execute(
        leases.insert(),
        [{"sample_id": tile.sample_id, "task": batch.task, "batch_id": batch.id} for tile in batch.tiles],
    )


def remainder(connection: sa.Connection, task: str, batch_id: str) -> Batch | None:
    """What is still unlabelled of a batch whose lease lasts."""
    row = connection.execute(batches.select().where(_named(task, batch_id))).first()
    if row is None:
        return None
    whole = Batch.FromString(row.content)
    ids = [tile.sample_id for tile in whole.tiles]
    left = set(connection.scalars(sa.select(samples.c.id).where(samples.c.id.in_(ids), unlabelled)))
    tiles = [tile for tile in whole.tiles if tile.sample_id in left]
    batch = Batch(id=batch_id, task=task, tiles=tiles, upcoming_sample_ids=whole.upcoming_sample_ids)
    batch.expires.FromDatetime(row.expires)
    return batch


def _named(task: str, batch_id: str) -> sa.ColumnElement[bool]:
    return (batches.c.task == task) & (batches.c.id == batch_id)
