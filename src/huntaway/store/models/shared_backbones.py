"""The backbones that every task's samples are embedded with. The trainer writes them, for embedders."""

from collections.abc import Sequence
from typing import NamedTuple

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


class Shared(NamedTuple):
    name: str
    space: str
    view_widths: tuple[int, ...]


def every(connection: sa.Connection) -> list[Shared]:
    rows = connection.execute(shared_backbones.select().order_by(shared_backbones.c.place))
    return [Shared(row.name, row.space, tuple(row.view_widths)) for row in rows]


def replace(connection: sa.Connection, shared: Sequence[Shared]) -> None:
    connection.execute(shared_backbones.delete())
    rows = [{"place": place, **each._asdict()} for place, each in enumerate(shared)]
    connection.execute(shared_backbones.insert(), rows)
