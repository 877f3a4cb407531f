"""Embeddings, keyed by feature space. The trainer writes them."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from huntaway.learning.arrays import Floats, Ints
from huntaway.store.database import Id, chunks, metadata

embeddings = sa.Table(
    "embeddings",
    metadata,
    # Lets a reader ask for what has come since it last looked.
    sa.Column("number", Id, primary_key=True),
    sa.Column("sample_id", sa.ForeignKey("samples.id", ondelete="CASCADE"), nullable=False),
    sa.Column("task", sa.ForeignKey("tasks.name"), nullable=False),
    sa.Column("space", sa.Text, nullable=False),
    # Little-endian float16. Empty if the image could not be read, so that it is not tried for ever.
    sa.Column("vector", sa.LargeBinary, nullable=False),
    sa.UniqueConstraint("sample_id", "space"),
    sa.Index(None, "task", "space", "number", "sample_id"),
    sqlite_autoincrement=True,
)

_STORED = np.dtype("<f2")


def encode(vector: Floats) -> bytes:
    return vector.astype(_STORED).tobytes()


def load(connection: sa.Connection, space: str, sample_ids: Sequence[int]) -> tuple[Ints, Floats]:
    """Those of the samples that have an embedding in this space, in the order given, and their embeddings."""
    found: dict[int, bytes] = {}
    for chunk in chunks(sample_ids):
        query = sa.select(embeddings.c.sample_id, embeddings.c.vector).where(
            embeddings.c.space == space, embeddings.c.sample_id.in_(chunk)
        )
        found.update((sample_id, vector) for sample_id, vector in connection.execute(query) if vector)
    ids = [sample_id for sample_id in sample_ids if sample_id in found]
    vectors = np.frombuffer(b"".join(found[sample_id] for sample_id in ids), _STORED)
    return np.array(ids, np.int64), vectors.reshape(len(ids), -1 if ids else 0).astype(np.float32)
