"""Leases of samples to people. The selector writes them."""

import sqlalchemy as sa

from huntaway.store.database import Time, metadata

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
