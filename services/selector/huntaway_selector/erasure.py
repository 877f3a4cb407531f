"""Removing samples for good."""

from collections.abc import Sequence

import sqlalchemy as sa

from huntaway.errors import InvalidInput
from huntaway.store import garbage, tasks
from huntaway.store.database import now
from huntaway.store.samples import samples, tombstones
from huntaway.store.store import Store
from huntaway_selector import groups

MAX_SAMPLES = 1_000


def erase(store: Store, given_task: str, sample_ids: Sequence[int]) -> int:
    """Returns how many there were to erase. Their labels, embeddings and leases go with them."""
    if len(sample_ids) > MAX_SAMPLES:
        raise InvalidInput(f"The call names {len(sample_ids):,} samples; the limit is {MAX_SAMPLES:,}.")
    with store.database.writing() as connection:
        task = tasks.get(connection, given_task).name
        tasks.revise(connection, task)
        query = sa.select(samples).where(samples.c.task == task, samples.c.id.in_(list(sample_ids)))
        rows = connection.execute(query).all()
        for row in rows:
            groups.abdicate(connection, row.id)
            connection.execute(samples.delete().where(samples.c.id == row.id))
            connection.execute(
                tombstones.insert().values(task=task, key=row.key, sample_id=row.id, erased=now())
            )
        garbage.discard(connection, {digest for row in rows for digest in (row.image, row.preview)})
    garbage.sweep(store.database, store.blobs)
    return len(rows)
