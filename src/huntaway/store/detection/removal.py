"""Removing frames and detectors, with their files."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from huntaway.store.detection import detectors, frames, states
from huntaway.store.detection.states import State
from huntaway.store.files import garbage

# However many are held back, there are some to roll back to.
_NEWEST, _NEWEST_PASSED = 3, 5
_frames, _detectors = frames.frames.c, detectors.detectors.c
_uncorrected = _frames.corrections.is_(None)


def erase_frames(connection: sa.Connection, state: State, frame_ids: Collection[int]) -> int:
    """At a person's word. Returns how many there were."""
    erased = _blank(connection, (_frames.source_id == state.source_id) & _frames.id.in_(frame_ids))
    if erased:
        states.request_refit(connection, state, erasures=state.erasures + 1)
    return erased


def shed_frames(connection: sa.Connection, frame_ids: Collection[int]) -> None:
    """To make room. Only a corrected one leaves its row."""
    _blank(connection, _frames.id.in_(frame_ids) & ~_uncorrected)
    _delete_frames(connection, _frames.id.in_(frame_ids) & _uncorrected)


def shed_other_footage(connection: sa.Connection, source_id: int, footage: str) -> None:
    """What people have corrected stays, as the new file may well be from the same camera."""
    _delete_frames(connection, (_frames.source_id == source_id) & (_frames.footage != footage) & _uncorrected)


def shed_old_frames(connection: sa.Connection, before: datetime, most: int) -> bool:
    """Some of the uncorrected ones that were received before then. Returns whether there may be more."""
    some = sa.select(_frames.id).where(_frames.received < before, _uncorrected).limit(most)
    return _delete_frames(connection, _frames.id.in_(some)) == most


def prune_detectors(connection: sa.Connection, state: State) -> None:
    """Their records stay. Those that learnt from erased frames go once they are out of use."""
    kept = detectors.every_kept(connection, state.source_id)
    wanted = kept[:_NEWEST] + [each for each in kept if each.passed][:_NEWEST_PASSED]
    numbers = {each.number for each in wanted if each.erasures == state.erasures} | {
        state.passed,
        state.pinned,
    }
    if doomed := [each for each in kept if each.number not in numbers]:
        which = (_detectors.source_id == state.source_id) & _detectors.number.in_(
            each.number for each in doomed
        )
        _discard_detectors(connection, which)
        connection.execute(detectors.detectors.update().where(which).values(model=None, weights=None))


def clear(connection: sa.Connection, source_id: int) -> None:
    """Call before deleting a source. Its foreign keys would take the records, but leave the files."""
    _delete_frames(connection, _frames.source_id == source_id)
    _discard_detectors(connection, _detectors.source_id == source_id)
    for table in (detectors.detectors, states.detector_states):
        connection.execute(table.delete().filter_by(source_id=source_id))


def clear_one_source(connection: sa.Connection, task: str) -> bool:
    """Of a deleted task. False if none was left."""
    left = (
        sa.select(table.c.source_id).filter_by(task=task) for table in (states.detector_states, frames.frames)
    )
    if source_id := connection.scalar(sa.union(*left).limit(1)):
        clear(connection, source_id)
    return bool(source_id)


def _blank(connection: sa.Connection, which: sa.ColumnElement[bool]) -> int:
    images = dict(connection.execute(sa.select(_frames.id, _frames.image).where(which, frames.kept)).all())
    frames.blank(connection, images)
    garbage.discard(connection, images.values())
    return len(images)


def _delete_frames(connection: sa.Connection, which: sa.ColumnElement[bool]) -> int:
    images = connection.scalars(frames.frames.delete().where(which).returning(_frames.image)).all()
    garbage.discard(connection, filter(None, images))
    return len(images)


def _discard_detectors(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    rows = connection.execute(sa.select(_detectors.model, _detectors.weights).where(which))
    garbage.discard(connection, [digest for row in rows for digest in row if digest])
