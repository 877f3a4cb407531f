"""What the selector asks as samples come in."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from huntaway.store.database import chunks, insert_new
from huntaway.store.labelling.training import is_leader
from huntaway.store.pool.embeddings import embeddings
from huntaway.store.pool.samples import sample_paths, samples, tombstones

Key = tuple[str, str]
"""A task, and a sample's key in it."""


def stored(connection: sa.Connection, keys: Iterable[Key]) -> dict[Key, tuple[int, str]]:
    """The id and the image's digest of each sample that there is."""
    found = _look_up(connection, samples, keys, samples.c.id, samples.c.image)
    return {key: (row.id, row.image) for key, row in found.items()}


def erased(connection: sa.Connection, keys: Iterable[Key]) -> set[Key]:
    return set(_look_up(connection, tombstones, keys))


def add_paths(connection: sa.Connection, paths: Iterable[tuple[int, str]]) -> None:
    """Each is a sample's id and a path."""
    insert_new(connection, sample_paths, [{"sample_id": each, "path": path} for each, path in paths])


def count_up_to(connection: sa.Connection, task: str, most: int) -> int:
    return len(connection.scalars(sa.select(samples.c.id).filter_by(task=task).limit(most)).all())


def backlog(connection: sa.Connection, among: int) -> int:
    """How many of the newest samples came from cameras, and wait to be embedded."""
    newest = connection.scalar(sa.select(sa.func.max(samples.c.id))) or 0
    query = sa.select(sa.func.count()).where(
        samples.c.id > newest - among,
        samples.c.edge != "",
        is_leader,
        ~sa.exists().where(embeddings.c.sample_id == samples.c.id),
    )
    return connection.execute(query).scalar_one()


def _look_up(
    connection: sa.Connection, table: sa.Table, keys: Iterable[Key], *columns: sa.Column[Any]
) -> dict[Key, sa.Row[Any]]:
    by_task = defaultdict(list)
    for task, key in keys:
        by_task[task].append(key)
    query = sa.select(table.c.key, *columns)
    return {
        (task, row.key): row
        for task in by_task
        for chunk in chunks(by_task[task])
        for row in connection.execute(query.where(table.c.task == task, table.c.key.in_(chunk)))
    }
