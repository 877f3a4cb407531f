"""Edges, their sources and their sightings. The selector writes them."""

from datetime import timedelta

import sqlalchemy as sa

from huntaway.store.database import Id, Time, metadata
from huntaway.store.pool.samples import box_columns

# An edge that has not reported for this long counts as not alive.
SILENCE_LIMIT = timedelta(seconds=20)

edges = sa.Table(
    "edges",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("seen", Time, nullable=False),
    # Its newest ReportEdgeRequest.
    sa.Column("report", sa.LargeBinary, nullable=False),
)

sightings = sa.Table(
    "sightings",
    metadata,
    sa.Column("number", Id, primary_key=True),
    sa.Column("task", sa.ForeignKey("tasks.name"), nullable=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("edge", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("time", Time, nullable=False),
    sa.Column("received", Time, nullable=False),
    sa.Column("start", sa.Double, nullable=False),
    sa.Column("end", sa.Double, nullable=False),
    *box_columns(),
    # NULL if unknown, or made without a release.
    sa.Column("class_id", sa.Integer),
    sa.Column("confidence", sa.Float, nullable=False),
    sa.Column("release", sa.Integer),
    sa.UniqueConstraint("task", "id"),
    sa.Index(None, "task", "time", "class_id"),
)

source_events = sa.Table(
    "source_events",
    metadata,
    sa.Column("task", sa.ForeignKey("tasks.name"), primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("edge", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("time", Time, nullable=False),
    sa.Column("received", Time, nullable=False),
    sa.Column("up", sa.Boolean, nullable=False),
    sa.Index(None, "task", "time"),
)
