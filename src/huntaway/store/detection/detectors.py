"""Every source's detectors, with the gate's verdict on each. The trainer writes them."""

from typing import NamedTuple

import sqlalchemy as sa

from huntaway.errors import NotFound
from huntaway.store.database import metadata
from huntaway.store.detection import states
from huntaway.store.detection.states import State
from huntaway.v1.detectors_pb2 import DetectorRecord
from huntaway.v1.history_pb2 import STANDING_PASSED

detectors = sa.Table(
    "detectors",
    metadata,
    sa.Column("source_id", sa.ForeignKey("sources.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("task", sa.ForeignKey("tasks.name"), nullable=False),
    # The LiteRT file, and the weights that a refit starts from. NULL once it is pruned.
    sa.Column("model", sa.Text, index=True),
    sa.Column("weights", sa.Text, index=True),
    # Its source's, when its fit began.
    sa.Column("erasures", sa.Integer, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),  # a DetectorRecord
)


class Stored(NamedTuple):
    record: DetectorRecord
    weights: str | None
    erasures: int

    @property
    def number(self) -> int:
        return self.record.detector.number

    @property
    def passed(self) -> bool:
        return self.record.verdict.standing == STANDING_PASSED

    def suits(self, state: State) -> bool:
        """Whether an edge could use it for what the source finds now."""
        detector = self.record.detector
        return self.record.kept and (list(detector.find), detector.footage) == (state.find, state.footage)


def newest(connection: sa.Connection, source_id: int, most: int) -> list[Stored]:
    """Newest first."""
    return _where(connection, detectors.c.source_id == source_id, most)


def every_kept(connection: sa.Connection, source_id: int) -> list[Stored]:
    """Newest first."""
    return _where(connection, (detectors.c.source_id == source_id) & detectors.c.model.is_not(None))


def get(connection: sa.Connection, source_id: int, number: int) -> Stored:
    for stored in _where(connection, (detectors.c.source_id == source_id) & (detectors.c.number == number)):
        return stored
    raise NotFound(f"The source has no detector {number}. `huntaway releases` lists them.")


def live(connection: sa.Connection, state: State) -> Stored | None:
    return get(connection, state.source_id, state.live) if state.live else None


def publish(connection: sa.Connection, began: State, record: DetectorRecord, weights: str) -> None:
    """Give the detector its source's next number. If it has passed, it goes live unless there is a pin."""
    detector, source_id = record.detector, began.source_id
    last = connection.scalar(
        sa.select(sa.func.max(detectors.c.number)).where(detectors.c.source_id == source_id)
    )
    detector.source_id, detector.number = source_id, (last or 0) + 1
    connection.execute(
        detectors.insert().values(
            source_id=source_id,
            number=detector.number,
            task=began.task,
            model=detector.model.sha256,
            weights=weights,
            erasures=began.erasures,
            content=record.SerializeToString(),
        )
    )
    if record.verdict.standing == STANDING_PASSED:
        states.change(connection, source_id, passed=detector.number)


def _where(connection: sa.Connection, which: sa.ColumnElement[bool], most: int | None = None) -> list[Stored]:
    found = []
    for row in connection.execute(
        detectors.select().where(which).order_by(detectors.c.number.desc()).limit(most)
    ):
        found.append(Stored(DetectorRecord.FromString(row.content), row.weights, row.erasures))
        found[-1].record.kept = row.model is not None
    return found
