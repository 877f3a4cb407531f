"""The backbones that every task's samples are embedded with. The trainer writes them, for embedders."""

import sqlalchemy as sa

from huntaway.store.database import metadata

shared_backbones = sa.Table(
    "shared_backbones",
    metadata,
    sa.Column("place", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),
    # Also the digest of its LiteRT file, which is among the blobs.
    sa.Column("space", sa.Text, nullable=False),
    sa.Column("view_widths", sa.JSON, nullable=False),
    info={"transient": True},
)
