"""Tasks and their classes. The annotator writes them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from huntaway.errors import NotFound
from huntaway.names import task_name
from huntaway.store.database import Time, metadata, now
from huntaway.v1 import common_pb2

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("created", Time, nullable=False),
    # A name from `huntaway.learning.strategies`, or "" for the default.
    sa.Column("strategy", sa.Text, nullable=False, server_default=""),
    # Goes up with every change to the task's labels or classes, so that one read tells if a model is stale.
    sa.Column("revision", sa.BigInteger, nullable=False, server_default="0"),
)

classes = sa.Table(
    "classes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("task", sa.ForeignKey("tasks.name"), nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("kind", sa.Integer, nullable=False),  # a ClassKind
    # A class that was deleted or merged keeps its row, because the log, releases and sightings name it.
    sa.Column("retired", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("merged_into", sa.ForeignKey("classes.id")),
)

BUILT_IN_CLASSES = {
    common_pb2.CLASS_KIND_NOT_AN_OBJECT: "not an object",
    common_pb2.CLASS_KIND_UNUSABLE: "unusable",
}


@dataclass(frozen=True)
class Task:
    name: str
    created: datetime
    strategy: str
    revision: int


def create(connection: sa.Connection, name: str, strategy: str = "") -> None:
    connection.execute(tasks.insert().values(name=name, created=now(), strategy=strategy))
    add_built_in_classes(connection, name)


def add_built_in_classes(connection: sa.Connection, task: str) -> None:
    connection.execute(
        classes.insert(),
        [{"task": task, "name": text, "kind": kind} for kind, text in BUILT_IN_CLASSES.items()],
    )


def every(connection: sa.Connection) -> list[Task]:
    """Oldest first."""
    return [Task(*row) for row in connection.execute(tasks.select().order_by(tasks.c.created))]


def get(connection: sa.Connection, given: str) -> Task:
    """The task that a request's `task` field names."""
    name = task_name(given)
    row = connection.execute(tasks.select().where(tasks.c.name == name)).first()
    if row is None:
        raise _no_such_task(name)
    return Task(*row)


def names(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(tasks.c.name)))


def among(known: Collection[str], given: str) -> None:
    """Check a request's `task` field against the `names`, as `get` would."""
    if task_name(given) not in known:
        raise _no_such_task(task_name(given))


def revise(connection: sa.Connection, task: str) -> None:
    """Call in any transaction that changes labels or classes."""
    connection.execute(tasks.update().where(tasks.c.name == task).values(revision=tasks.c.revision + 1))


def set_strategy(connection: sa.Connection, task: str, strategy: str) -> None:
    connection.execute(tasks.update().filter_by(name=task).values(strategy=strategy))


def add_class(connection: sa.Connection, task: str, name: str) -> int:
    statement = classes.insert().values(task=task, name=name, kind=common_pb2.CLASS_KIND_ANSWER)
    return int(connection.execute(statement.returning(classes.c.id)).scalar_one())


def rename_class(connection: sa.Connection, task: str, class_id: int, name: str) -> None:
    revise(connection, task)
    connection.execute(classes.update().filter_by(id=class_id).values(name=name))


def retire_class(connection: sa.Connection, task: str, class_id: int, merged_into: int | None = None) -> None:
    revise(connection, task)
    connection.execute(classes.update().filter_by(id=class_id).values(retired=True, merged_into=merged_into))


def every_class(
    connection: sa.Connection, task: str
) -> tuple[dict[int, common_pb2.Class], dict[int, int | None]]:
    """By id: each class that the task has ever had, and what the retired ones were merged into."""
    rows = connection.execute(classes.select().filter_by(task=task).order_by(classes.c.id)).all()
    every = {row.id: common_pb2.Class(id=row.id, name=row.name, kind=row.kind) for row in rows}
    return every, {row.id: row.merged_into for row in rows if row.retired}


def successors(connection: sa.Connection, task: str) -> dict[int, int]:
    """For each class that the task has ever had: itself, or the one that it has been merged into."""
    into = dict(connection.execute(sa.select(classes.c.id, classes.c.merged_into).filter_by(task=task)).all())

    def last(class_id: int) -> int:
        return last(into[class_id]) if into[class_id] else class_id

    return {class_id: last(class_id) for class_id in into}


def live_classes(connection: sa.Connection, task: str) -> list[common_pb2.Class]:
    """The classes that can be chosen, oldest first."""
    query = sa.select(classes).where(classes.c.task == task, ~classes.c.retired).order_by(classes.c.id)
    return [common_pb2.Class(id=row.id, name=row.name, kind=row.kind) for row in connection.execute(query)]


def _no_such_task(name: str) -> NotFound:
    return NotFound(f"There is no task {name!r}. Create it with `huntaway tasks create`.")
