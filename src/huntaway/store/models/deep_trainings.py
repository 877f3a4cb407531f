"""Deep trainings. The annotator asks for and cancels them, and the trainer and its jobs do the rest."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from huntaway.store.database import Time, metadata, now
from huntaway.store.models import release_states
from huntaway.v1 import trainings_pb2 as pb

UNDER_WAY = (pb.TRAINING_STATE_WAITING, pb.TRAINING_STATE_RUNNING, pb.TRAINING_STATE_JUDGING)

deep_trainings = sa.Table(
    "deep_trainings",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("task", sa.ForeignKey("tasks.name"), nullable=False, index=True),
    sa.Column("kind", sa.Integer, nullable=False),  # a TrainingKind
    sa.Column("state", sa.Integer, nullable=False, index=True),  # a TrainingState
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("requested", Time, nullable=False),
    sa.Column("step", sa.Integer, nullable=False, server_default="0"),
    sa.Column("steps", sa.Integer, nullable=False, server_default="0"),
    sa.Column("device", sa.Text, nullable=False, server_default=""),
    sa.Column("release", sa.Integer, nullable=False, server_default="0"),
    sa.Column("outcome", sa.Text, nullable=False, server_default=""),
    # How many labels the task had when it was asked for.
    sa.Column("labels", sa.Integer, nullable=False),
    # Each job that takes it up raises this. A job that finds it raised again has been replaced, and ends.
    sa.Column("job", sa.Integer, nullable=False, server_default="0"),
    # How often a job was started since the last checkpoint.
    sa.Column("starts", sa.Integer, nullable=False, server_default="0"),
    # The pretrained backbone that it starts from: its name, and its feature space.
    sa.Column("base_name", sa.Text),
    sa.Column("base_space", sa.Text),
    # Digests, which are NULL until the file is made, and again once nothing needs it.
    sa.Column("training_set", sa.Text),
    sa.Column("checkpoint", sa.Text),
    sa.Column("weights", sa.Text),  # of the tuned backbone, for Keras
    sa.Column("space", sa.Text),  # the tuned backbone as a LiteRT file
)
FILES = ("training_set", "checkpoint", "weights", "space")

Row = sa.Row[*tuple[Any, ...]]


def request(connection: sa.Connection, task: str, kind: int, by: str, labels: int) -> Row:
    values = {
        "task": task,
        "kind": kind,
        "state": pb.TRAINING_STATE_WAITING,
        "person": by,
        "requested": now(),
        "labels": labels,
    }
    return connection.execute(deep_trainings.insert().values(values).returning(deep_trainings)).one()


def get(connection: sa.Connection, training: int) -> Row | None:
    return connection.execute(deep_trainings.select().filter_by(id=training)).first()


def newest(connection: sa.Connection, task: str, limit: int) -> Sequence[Row]:
    """Newest first. Only the first can be under way."""
    query = deep_trainings.select().filter_by(task=task).order_by(deep_trainings.c.id.desc())
    return connection.execute(query.limit(limit)).all()


def under_way(connection: sa.Connection, task: str) -> Row | None:
    return next((row for row in newest(connection, task, 1) if row.state in UNDER_WAY), None)


def update(connection: sa.Connection, row: Row, **values: Any) -> None:
    connection.execute(deep_trainings.update().filter_by(id=row.id).values(values))
    if "state" in values:
        release_states.change(connection, row.task)


def files_in_use(connection: sa.Connection) -> set[str]:
    rows = connection.execute(sa.select(*deep_trainings.c[FILES]))
    return {digest for row in rows for digest in row if digest}


def message(row: Row) -> pb.Training:
    shared = ("id", "kind", "state", "requested", "step", "steps", "device", "release", "outcome")
    return pb.Training(by=row.person, **{name: getattr(row, name) for name in shared})
