"""Deep trainings. The annotator asks for and cancels them, and the trainer and its jobs do the rest."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from huntaway.store.database import Time, highest, metadata, now
from huntaway.store.labelling import changes, labels
from huntaway.store.models import release_states
from huntaway.store.pool.samples import samples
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
    # It may have learnt from the labels and samples up to these, of which so many had been removed by then.
    sa.Column("label_position", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("newest_sample", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("removals", sa.BigInteger, nullable=False, server_default="0"),
    # Digests, which are NULL until the file is made, and again once nothing needs it.
    sa.Column("training_set", sa.Text),
    sa.Column("checkpoint", sa.Text),
    sa.Column("weights", sa.Text),  # of the tuned backbone, for Keras
    sa.Column("space", sa.Text),  # the tuned backbone as a LiteRT file
)
FILES = ("training_set", "checkpoint", "weights", "space")


@dataclass(frozen=True)
class Training:
    """The table says what each field means."""

    id: int
    task: str
    kind: "pb.TrainingKind.ValueType"
    state: "pb.TrainingState.ValueType"
    person: str
    requested: datetime
    step: int
    steps: int
    device: str
    release: int
    outcome: str
    labels: int
    job: int
    starts: int
    base_name: str | None
    base_space: str | None
    label_position: int
    newest_sample: int
    removals: int
    training_set: str | None
    checkpoint: str | None
    weights: str | None
    space: str | None


_columns = deep_trainings.c[tuple(each.name for each in fields(Training))]
_oldest_first = sa.select(*_columns).order_by(deep_trainings.c.id)


def request(connection: sa.Connection, task: str, kind: int, by: str, labels: int) -> Training:
    values = {
        "task": task,
        "kind": kind,
        "state": pb.TRAINING_STATE_WAITING,
        "person": by,
        "requested": now(),
        "labels": labels,
        **extent(connection, task),
    }
    return Training(*connection.execute(deep_trainings.insert().values(values).returning(*_columns)).one())


def get(connection: sa.Connection, training: int) -> Training | None:
    return next(iter(_found(connection, _oldest_first.filter_by(id=training))), None)


def newest(connection: sa.Connection, task: str, limit: int) -> list[Training]:
    """Newest first. Only the first can be under way."""
    query = sa.select(*_columns).filter_by(task=task).order_by(deep_trainings.c.id.desc())
    return _found(connection, query.limit(limit))


def queue(connection: sa.Connection) -> list[Training]:
    """Every task's that is under way, oldest first."""
    return _found(connection, _oldest_first.where(deep_trainings.c.state.in_(UNDER_WAY)))


def outdated_networks(connection: sa.Connection, task: str) -> dict[str, Training]:
    """The task's outdated trainings whose tuned backbones are still stored, by feature space."""
    query = _oldest_first.filter_by(task=task).where(deep_trainings.c.space.is_not(None))
    return {row.space: row for row in _found(connection, query) if row.space and is_outdated(connection, row)}


def ended_with_files(connection: sa.Connection) -> list[Training]:
    has_files = sa.or_(*(column.is_not(None) for column in deep_trainings.c[FILES]))
    return _found(connection, _oldest_first.where(deep_trainings.c.state.not_in(UNDER_WAY), has_files))


def under_way(connection: sa.Connection, task: str) -> Training | None:
    return next((row for row in newest(connection, task, 1) if row.state in UNDER_WAY), None)


def extent(connection: sa.Connection, task: str) -> dict[str, int]:
    """The fields that say what a training can learn from, if it begins in this view of the store."""
    position = labels.position(connection, task)
    newest = connection.execute(sa.select(highest(samples.c.id, task))).scalar_one()
    removals = changes.removals(connection, task, position, newest)
    return {"label_position": position, "newest_sample": newest, "removals": removals}


def is_outdated(connection: sa.Connection, row: Training) -> bool:
    """Whether a sample that it may have learnt from has been erased since, or such a label retracted."""
    return changes.removals(connection, row.task, row.label_position, row.newest_sample) > row.removals


def successor(connection: sa.Connection, row: Training) -> Training | None:
    """For an outdated training: the task's newest, unless that is outdated too."""
    (last,) = newest(connection, row.task, 1)
    return None if is_outdated(connection, last) else last


def update(connection: sa.Connection, row: Training, **values: Any) -> None:
    """Change fields of the `Training`."""
    connection.execute(deep_trainings.update().filter_by(id=row.id).values(values))
    if "state" in values:
        release_states.change(connection, row.task)


def files_in_use(connection: sa.Connection) -> set[str]:
    rows = connection.execute(sa.select(*deep_trainings.c[FILES]))
    return {digest for row in rows for digest in row if digest}


def message(row: Training) -> pb.Training:
    shared = ("id", "kind", "state", "requested", "step", "steps", "device", "release", "outcome")
    return pb.Training(by=row.person, **{name: getattr(row, name) for name in shared})


def _found(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> list[Training]:
    return [Training(*row) for row in connection.execute(query)]
