"""One query that tells background workers which tasks have changed, so that idle ones cost nothing."""

import threading
from collections.abc import Callable
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from huntaway.store.database import Database, highest
from huntaway.store.labelling import tasks
from huntaway.store.models.release_states import release_states
from huntaway.store.models.teachers import teachers
from huntaway.store.pool.embeddings import embeddings
from huntaway.store.pool.samples import samples

T = TypeVar("T")


class Activity(NamedTuple):
    """Each number is 0 at first, and changes when the task does."""

    created: datetime  # tells a task from an earlier one of the same name
    revision: int
    newest_sample: int
    newest_embedding: int
    teacher: int
    release_state: int


_RISING = samples.c.id, embeddings.c.number, teachers.c.version, release_states.c.version
_QUERY = (
    sa.select(
        *tasks.tasks.c["name", "created", "revision"],
        *(highest(each, tasks.tasks.c.name) for each in _RISING),
    )
    .where(tasks.present)
    .order_by(tasks.tasks.c.name)
)


def of_tasks(connection: sa.Connection) -> dict[str, Activity]:
    return {name: Activity(*rest) for name, *rest in connection.execute(_QUERY)}


class PerTask(Generic[T]):
    """What a process keeps in memory for each task, until the task is renamed or deleted."""

    def __init__(self, database: Database, make: Callable[[str], T]) -> None:
        self._database, self._make = database, make
        self._kept: dict[tuple[str, datetime], T] = {}
        self._lock = threading.Lock()

    def of(self, task: str) -> T:
        with self._database.reading() as connection:
            created = tasks.get(connection, task).created
        with self._lock:
            return self._of(task, created)

    def every(self) -> list[tuple[T, Activity]]:
        with self._lock, self._database.reading() as connection:
            found = of_tasks(connection)
            self._kept = {(task, now.created): self._of(task, now.created) for task, now in found.items()}
            return list(zip(self._kept.values(), found.values(), strict=True))

    def _of(self, task: str, created: datetime) -> T:
        if (task, created) not in self._kept:
            self._kept[task, created] = self._make(task)
        return self._kept[task, created]
