"""One query that tells background workers which tasks have changed, so that idle ones cost nothing."""

from typing import NamedTuple

import sqlalchemy as sa

from huntaway.store.database import highest
from huntaway.store.labelling.tasks import tasks
from huntaway.store.models.teachers import teachers
from huntaway.store.pool.embeddings import embeddings
from huntaway.store.pool.samples import samples


class Activity(NamedTuple):
    """Each is 0 at first, and changes when the task does."""

    revision: int
    newest_sample: int
    newest_embedding: int
    teacher: int


_QUERY = sa.select(
    tasks.c.name,
    tasks.c.revision,
    *(highest(column, tasks.c.name) for column in (samples.c.id, embeddings.c.number, teachers.c.version)),
)


def of_tasks(connection: sa.Connection) -> dict[str, Activity]:
    return {name: Activity(*rest) for name, *rest in connection.execute(_QUERY)}
