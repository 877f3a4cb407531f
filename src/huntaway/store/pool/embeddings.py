"""Embeddings, keyed by feature space. The trainer writes them."""

from collections.abc import Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from huntaway.learning.arrays import Floats, Ints
from huntaway.store.database import Id, chunks, insert_new, metadata
from huntaway.store.pool.samples import samples

# As text, since a database uses a partial index only for the very same condition.
is_blank = sa.text("length(vector) = 0")

embeddings = sa.Table(
    "embeddings",
    metadata,
    # Lets a reader ask for what has come since it last looked.
    sa.Column("number", Id, primary_key=True),
    sa.Column("sample_id", sa.ForeignKey("samples.id", ondelete="CASCADE"), nullable=False),
    sa.Column("task", sa.ForeignKey("tasks.name"), nullable=False),
    sa.Column("space", sa.Text, nullable=False),
    # Little-endian float16. Blank while the image cannot be read, so that nothing waits for it.
    sa.Column("vector", sa.LargeBinary, nullable=False),
    sa.UniqueConstraint("sample_id", "space"),
    sa.Index(None, "task", "number", "space", "sample_id"),
    sa.Index(
        "ix_embeddings_blank", "task", "space", "sample_id", sqlite_where=is_blank, postgresql_where=is_blank
    ),
    sqlite_autoincrement=True,
)

_STORED = np.dtype("<f2")


def encode(vector: Floats) -> bytes:
    return vector.astype(_STORED).tobytes()


def decode(vectors: Sequence[bytes]) -> Floats:
    """(vectors, width)."""
    joined = np.frombuffer(b"".join(vectors), _STORED)
    return joined.reshape(len(vectors), -1 if vectors else 0).astype(np.float32)


def add(connection: sa.Connection, vectors: Mapping[tuple[int, str], bytes]) -> None:
    """By sample id and space. A sample may have been erased meanwhile, or embedded by another process."""
    query = sa.select(samples.c.id, samples.c.task).where(samples.c.id.in_({each for each, _ in vectors}))
    tasks = dict(connection.execute(query).all())
    rows = [
        {"sample_id": sample_id, "task": tasks[sample_id], "space": space, "vector": vector}
        for (sample_id, space), vector in vectors.items()
        if sample_id in tasks
    ]
    read = {sample_id for (sample_id, _), vector in vectors.items() if vector}
    connection.execute(embeddings.delete().where(embeddings.c.sample_id.in_(read), is_blank))
    insert_new(connection, embeddings, rows)


def delete_some(connection: sa.Connection, task: str, space: str, most: int) -> bool:
    """Returns whether there were any."""
    some = sa.select(embeddings.c.number).filter_by(task=task, space=space).limit(most)
    return connection.execute(embeddings.delete().where(embeddings.c.number.in_(some))).rowcount > 0


def more_than(connection: sa.Connection, task: str, space: str, count: int) -> bool:
    query = sa.select(embeddings.c.number).filter_by(task=task, space=space)
    return connection.scalar(query.offset(count).limit(1)) is not None


def present(connection: sa.Connection, sample_ids: Sequence[int]) -> set[tuple[int, str]]:
    """The samples' embeddings that are not blank, each as its sample id and its space."""
    query = sa.select(embeddings.c.sample_id, embeddings.c.space).where(
        embeddings.c.sample_id.in_(sample_ids)
    )
    return {
        (sample_id, space)
        for sample_id, space in connection.execute(query.where(sa.func.length(embeddings.c.vector) > 0))
    }


def load(connection: sa.Connection, space: str, sample_ids: Sequence[int]) -> tuple[Ints, Floats]:
    """Those of the samples that have an embedding in this space, in the order given, and their embeddings."""
    found: dict[int, bytes] = {}
    for chunk in chunks(sample_ids):
        query = sa.select(embeddings.c.sample_id, embeddings.c.vector).where(
            embeddings.c.space == space, embeddings.c.sample_id.in_(chunk)
        )
        found.update((sample_id, vector) for sample_id, vector in connection.execute(query) if vector)
    ids = [sample_id for sample_id in sample_ids if sample_id in found]
    return np.array(ids, np.int64), decode([found[sample_id] for sample_id in ids])


def load_joined(
    connection: sa.Connection, spaces: Sequence[str], sample_ids: Sequence[int]
) -> tuple[Ints, Floats]:
    """As `load`, for the samples that are in all the spaces, with their embeddings side by side."""
    ids, joined = load(connection, spaces[0], sample_ids)
    for space in spaces[1:]:
        found, vectors = load(connection, space, ids.tolist())
        ids, joined = found, np.hstack([joined[np.isin(ids, found)], vectors])
    return ids, joined
