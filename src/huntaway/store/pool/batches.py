"""Leases of samples to people. The selector writes them."""

import sqlalchemy as sa

from huntaway.store.database import Time, metadata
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
