"""Deleting blobs that no record needs, in a way that a crash cannot leave half done."""

from collections.abc import Iterable

import sqlalchemy as sa

from huntaway.store.blobs import Blobs
from huntaway.store.database import Database, Id, metadata
from huntaway.store.samples import samples

discarded_blobs = sa.Table(
    "discarded_blobs",
    metadata,
    sa.Column("number", Id, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False),
)


def discard(connection: sa.Connection, digests: Iterable[str]) -> None:
    """Call in the transaction that deletes the blobs' records, and `sweep` after it."""
    if rows := [{"digest": digest} for digest in digests]:
        connection.execute(discarded_blobs.insert(), rows)


def sweep(database: Database, blobs: Blobs) -> None:
    """Delete the discarded blobs, but for those that another sample shares."""
    digest = discarded_blobs.c.digest
    shared = sa.exists().where(samples.c.image == digest) | sa.exists().where(samples.c.preview == digest)
    with database.writing() as connection:
        for unused in connection.scalars(sa.select(digest).where(~shared)).all():
            blobs.delete(unused)
        connection.execute(discarded_blobs.delete())
