"""For each source that has `find`: what it finds, which detector it gets, and what the trainer owes it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from huntaway.errors import NotFound
from huntaway.store.database import Time, chunks, insert_new, metadata, now
from huntaway.store.fleet.sources import Source, sources
from huntaway.store.labelling.tasks import present, tasks
from huntaway.v1 import release_pb2 as pb

detector_states = sa.Table(
    "detector_states",
    metadata,
    sa.Column("source_id", sa.ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("task", sa.ForeignKey("tasks.name"), nullable=False, index=True),
    # Goes up with every change here.
    sa.Column("version", sa.BigInteger, nullable=False),
    # What its edge last asked for. No names, if frames came before that.
    sa.Column("find", sa.JSON, nullable=False),
    sa.Column("footage", sa.Text, nullable=False),
    # Detector numbers, or 0.
    sa.Column("passed", sa.Integer, nullable=False),
    sa.Column("pinned", sa.Integer, nullable=False),
    sa.Column("pinned_by", sa.Text, nullable=False),
    sa.Column("phase", sa.Integer, nullable=False),  # a Phase
    sa.Column("done", sa.Integer, nullable=False),
    sa.Column("total", sa.Integer, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    # Go up with every change to what it learns from, and with each of those that someone is waiting for.
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("requests", sa.BigInteger, nullable=False),
    # When the trainer is next to look, if ever; and until when new frames alone bring no refit.
    sa.Column("due", Time, index=True),
    sa.Column("rests_until", Time, nullable=False),
    # Changes with its samples that are labelled "not an object".
    sa.Column("rejections", sa.Text, nullable=False),
    # Goes up when a person deletes frames. No weights from before then are built on.
    sa.Column("erasures", sa.Integer, nullable=False),
)
_states = detector_states.c


class State(NamedTuple):
    source_id: int
    task: str
    version: int
    find: list[str]
    footage: str
    passed: int
    pinned: int
    pinned_by: str
    phase: pb.Phase.ValueType
    done: int
    total: int
    note: str
    revision: int
    requests: int
    due: datetime | None
    rests_until: datetime
    rejections: str
    erasures: int
    source: str

    @property
    def live(self) -> int:
        return self.pinned or self.passed

    def message(self) -> pb.DetectorState:
        return pb.DetectorState(
            **{name: getattr(self, name) for name in pb.DetectorState.DESCRIPTOR.fields_by_name}
        )


def of(connection: sa.Connection, source_id: int) -> State | None:
    return next(iter(_where(connection, _states.source_id == source_id)), None)


def get(connection: sa.Connection, task: str, source_id: int) -> State:
    if (state := of(connection, source_id)) and state.task == task and state.find:
        return state
    raise NotFound(f"The task has no source with the id {source_id} that was started with --find.")


def every(connection: sa.Connection, task: str) -> list[State]:
    found = _where(connection, _states.task == task)
    return sorted((each for each in found if each.find), key=lambda each: (each.source, each.source_id))


def due(connection: sa.Connection, most: int = 1) -> list[State]:
    """Those that have waited longest."""
    return _where(connection, _states.due <= now(), most)


def versions(connection: sa.Connection, source_ids: Collection[int]) -> dict[int, int]:
    query = sa.select(_states.source_id, _states.version).join(tasks).where(present)
    asked = (query.where(_states.source_id.in_(some)) for some in chunks(list(source_ids)))
    return {source_id: version for each in asked for source_id, version in connection.execute(each)}


def ensure(connection: sa.Connection, source: Source) -> State:
    kinds = {column.name: column.type for column in detector_states.c}
    row: dict[str, Any] = {name: 0 for name, kind in kinds.items() if isinstance(kind, sa.Integer)}
    row |= {name: "" for name, kind in kinds.items() if isinstance(kind, sa.Text)}
    row |= {"source_id": source.id, "task": source.task, "find": [], "rests_until": now()}
    insert_new(connection, detector_states, [row])
    if state := of(connection, source.id):
        return state
    raise NotFound("The task has been deleted.")


def change(connection: sa.Connection, source_id: int, **values: Any) -> None:
    """Set some columns, or none, and raise the version."""
    statement = detector_states.update().filter_by(source_id=source_id)
    connection.execute(statement.values(version=_states.version + 1, **values))


def declare(connection: sa.Connection, state: State, find: Sequence[str], footage: str) -> None:
    """An edge has begun on the source. If it has no detector, the trainer tries again."""
    anew: dict[str, Any] = {"note": "", "rests_until": now()}
    if (state.find, state.footage) != (list(find), footage):
        withdrawn: dict[str, Any] = {"passed": 0, "pinned": 0, "pinned_by": ""}
        _request(
            connection, state, pb.PHASE_COLLECTING, find=list(find), footage=footage, **withdrawn, **anew
        )
    elif not state.live and state.phase == pb.PHASE_SETTLED:
        _request(connection, state, pb.PHASE_COLLECTING, **anew)
    elif state.phase == pb.PHASE_QUEUED:
        change(connection, state.source_id, due=min(state.due or now(), now()))


def request_refit(
    connection: sa.Connection, state: State, after: timedelta = timedelta(), **values: Any
) -> None:
    """Someone is waiting for this change. Each such request puts the refit off until `after` from now."""
    busy = state.phase in (pb.PHASE_BOXING, pb.PHASE_FITTING)
    _request(connection, state, state.phase if busy else pb.PHASE_QUEUED, after, **values)


def note_frames(connection: sa.Connection, state: State, count: int) -> None:
    """It has new frames, and now this many."""
    values: dict[str, Any] = {"revision": state.revision + 1}
    if state.phase == pb.PHASE_COLLECTING:
        values |= {"done": count, "due": min(state.due or now(), now())}
    elif state.phase == pb.PHASE_SETTLED:
        values |= {"due": max(state.rests_until, now())}
    change(connection, state.source_id, **values)


def settle(connection: sa.Connection, began: State, note: str, rest: timedelta, retry: bool = False) -> None:
    """The trainer has done what it could with the source as it was when it began."""
    state = of(connection, began.source_id)
    if state is None or (state.find, state.footage) != (began.find, began.footage):
        return
    values: dict[str, Any] = {"note": note, "done": 0, "total": 0, "rests_until": now() + rest}
    if state.requests > began.requests:
        values |= {"phase": pb.PHASE_QUEUED}
    else:
        again = retry or state.revision > began.revision
        values |= {"phase": pb.PHASE_SETTLED, "due": now() + rest if again else None}
    change(connection, state.source_id, **values)


def _request(
    connection: sa.Connection, state: State, phase: int, after: timedelta = timedelta(), **values: Any
) -> None:
    values |= {"revision": state.revision + 1, "requests": state.requests + 1}
    if phase != state.phase:
        values |= {"phase": phase, "done": 0, "total": 0}
    change(
        connection, state.source_id, due=now() + after if values.get("find", state.find) else None, **values
    )


def _where(connection: sa.Connection, which: sa.ColumnElement[bool], most: int | None = None) -> list[State]:
    joined = detector_states.join(sources).join(tasks, tasks.c.name == _states.task)
    query = sa.select(*_states[State._fields[:-1]], sources.c.name).select_from(joined).where(which, present)
    return [State._make(row) for row in connection.execute(query.order_by(_states.due).limit(most))]
