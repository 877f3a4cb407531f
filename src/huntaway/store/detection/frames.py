"""Whole frames. The selector writes them, the trainer adds the models' boxes, and the annotator people's."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from huntaway.errors import NotFound
from huntaway.store.database import Id, Time, metadata, now
from huntaway.store.fleet.sources import Source
from huntaway.v1.common_pb2 import FrameBox, FrameBoxes
from huntaway.v1.ingest_pb2 import NewFrame

_ONE_HELD_OUT_IN = 6

frames = sa.Table(
    "frames",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("task", sa.ForeignKey("tasks.name"), nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("source_id", sa.ForeignKey("sources.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("footage", sa.Text, nullable=False),
    sa.Column("last", sa.Boolean, nullable=False),
    sa.Column("time", Time, nullable=False),
    sa.Column("received", Time, nullable=False, index=True),
    sa.Column("source_width", sa.Integer, nullable=False),
    sa.Column("source_height", sa.Integer, nullable=False),
    # It never changes, as each detector starts from the weights of the last.
    sa.Column("held_out", sa.Boolean, nullable=False),
    # NULL once it is deleted. The row stays, for its corrections and so that a retry cannot bring it back.
    sa.Column("image", sa.Text, index=True),
    # A few grey pixels, by which frames are compared.
    sa.Column("thumbnail", sa.LargeBinary),
    # The pretrained detector's answer for all its names, as packed arrays. NULL until it has looked.
    sa.Column("pretrained", sa.LargeBinary),
    # FrameBoxes, or NULL: motion's, and those that the trainer has drawn for people to start from.
    sa.Column("motion", sa.LargeBinary),
    sa.Column("drawn", sa.LargeBinary),
    # The rest is NULL until a person has looked: their boxes, those they took away, and the names they knew.
    sa.Column("corrected", sa.LargeBinary),
    sa.Column("removed", sa.LargeBinary),
    sa.Column("corrected_for", sa.JSON(none_as_null=True)),
    sa.Column("person", sa.Text),
    sa.Column("submission", sa.Text),
    sa.Column("corrections", sa.Integer),
    sa.UniqueConstraint("task", "key"),
    sqlite_autoincrement=True,
)

kept = frames.c.image.is_not(None)
_BOXES = ("motion", "drawn", "corrected", "removed")


class Frame(NamedTuple):
    id: int
    source_id: int
    footage: str
    last: bool
    time: datetime
    received: datetime
    source_width: int
    source_height: int
    held_out: bool
    image: str
    thumbnail: bytes
    pretrained: bytes | None
    motion: Sequence[FrameBox] | None
    drawn: Sequence[FrameBox] | None
    corrected: Sequence[FrameBox] | None
    removed: Sequence[FrameBox] | None
    corrected_for: list[str] | None
    person: str | None
    submission: str | None


def add(
    connection: sa.Connection, source: Source, frame: NewFrame, time: datetime, image: str, thumbnail: bytes
) -> bool:
    """False if the task has its key already."""
    if connection.scalar(sa.select(frames.c.id).filter_by(task=source.task, key=frame.key)):
        return False
    newest = sa.select(frames.c.held_out).filter_by(source_id=source.id).order_by(frames.c.id.desc())
    before = connection.scalars(newest.limit(_ONE_HELD_OUT_IN - 1)).all()
    told = ("key", "footage", "last", "source_width", "source_height")
    connection.execute(
        frames.insert().values(
            **{name: getattr(frame, name) for name in told},
            task=source.task,
            source_id=source.id,
            time=time,
            received=now(),
            # From the third on, as a file's first and last frames are the likeliest to be empty.
            held_out=len(before) >= 2 and not any(before),
            image=image,
            thumbnail=thumbnail,
            motion=frame.motion.SerializeToString() if frame.HasField("motion") else None,
        )
    )
    return True


def every(connection: sa.Connection, source_id: int) -> list[Frame]:
    """Oldest first."""
    return _where(connection, frames.c.source_id == source_id)


def get(connection: sa.Connection, task: str, frame_id: int) -> Frame:
    for frame in _where(connection, (frames.c.id == frame_id) & (frames.c.task == task)):
        return frame
    raise NotFound(f"The task has no frame {frame_id}. It may have been deleted.")


def set_pretrained(connection: sa.Connection, frame_id: int, answer: bytes) -> None:
    _update(connection, frame_id, pretrained=answer)


def draw(connection: sa.Connection, frame_id: int, boxes: Sequence[FrameBox]) -> None:
    _update(connection, frame_id, drawn=_packed(boxes))


def correct(
    connection: sa.Connection,
    frame_id: int,
    boxes: Sequence[FrameBox],
    removed: Sequence[FrameBox],
    names: Sequence[str],
    person: str,
    submission: str,
    corrections: int,
) -> None:
    _update(
        connection,
        frame_id,
        corrected=_packed(boxes),
        removed=_packed(removed),
        corrected_for=list(names),
        person=person,
        submission=submission,
        corrections=sa.func.coalesce(frames.c.corrections, 0) + corrections,
    )


def corrections(connection: sa.Connection, task: str, source_id: int = 0) -> int:
    """Those of one source, or of all."""
    query = sa.select(sa.func.sum(frames.c.corrections)).where(frames.c.task == task)
    return connection.scalar(query.where(frames.c.source_id == source_id) if source_id else query) or 0


def blank(connection: sa.Connection, frame_ids: Collection[int]) -> None:
    """For `removal`, which also discards their files."""
    nothing = dict.fromkeys(("image", "thumbnail", "pretrained", *_BOXES))
    connection.execute(frames.update().where(frames.c.id.in_(frame_ids)).values(nothing))


def _where(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[Frame]:
    query = sa.select(*frames.c[Frame._fields]).where(which, kept).order_by(frames.c.id)
    found = []
    for row in map(dict, connection.execute(query).mappings()):
        row |= {name: FrameBoxes.FromString(row[name]).boxes for name in _BOXES if row[name] is not None}
        found.append(Frame(**row))
    return found


def _update(connection: sa.Connection, frame_id: int, **values: Any) -> None:
    connection.execute(frames.update().where(frames.c.id == frame_id, kept).values(values))


def _packed(boxes: Sequence[FrameBox]) -> bytes:
    return FrameBoxes(boxes=boxes).SerializeToString()
