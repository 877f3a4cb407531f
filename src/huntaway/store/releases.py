"""Releases, and which one is live. The trainer writes them."""

import sqlalchemy as sa

from huntaway.errors import NotFound
from huntaway.store.database import metadata
from huntaway.v1.release_pb2 import Release

releases = sa.Table(
    "releases",
    metadata,
    sa.Column("task", sa.ForeignKey("tasks.name"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("content", sa.LargeBinary, nullable=False),  # the Release message
)

live_releases = sa.Table(
    "live_releases",
    metadata,
    sa.Column("task", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, nullable=False),
    # The task's revision that it was fitted to, so that a trainer that starts again knows if it is stale.
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.ForeignKeyConstraint(["task", "number"], ["releases.task", "releases.number"]),
)


def live(connection: sa.Connection, task: str) -> Release | None:
    query = (
        sa.select(releases.c.content).select_from(live_releases.join(releases)).where(releases.c.task == task)
    )
    content = connection.scalar(query)
    return None if content is None else Release.FromString(content)


def live_revision(connection: sa.Connection, task: str) -> int | None:
    revision: int | None = connection.scalar(sa.select(live_releases.c.revision).filter_by(task=task))
    return revision


def get(connection: sa.Connection, task: str, number: int) -> Release:
    query = sa.select(releases.c.content).where(releases.c.task == task, releases.c.number == number)
    content = connection.scalar(query)
    if content is None:
        raise NotFound(f"The task {task!r} has no release {number}.")
    return Release.FromString(content)


def newest(connection: sa.Connection, task: str, limit: int) -> list[Release]:
    """Newest first."""
    query = sa.select(releases.c.content).where(releases.c.task == task).order_by(releases.c.number.desc())
    return [Release.FromString(content) for content in connection.scalars(query.limit(limit))]


def publish(connection: sa.Connection, release: Release, revision: int = 0) -> Release:
    """Give the release its task's next number, and make it live."""
    last = connection.scalar(sa.select(sa.func.max(releases.c.number)).where(releases.c.task == release.task))
    numbered = Release(number=(last or 0) + 1)
    numbered.MergeFrom(release)
    key = {"task": release.task, "number": numbered.number}
    connection.execute(releases.insert().values(**key, content=numbered.SerializeToString()))
    withdraw(connection, release.task)
    connection.execute(live_releases.insert().values(**key, revision=revision))
    return numbered


def withdraw(connection: sa.Connection, task: str) -> None:
    """Leave the task with no live release."""
    connection.execute(live_releases.delete().where(live_releases.c.task == task))
