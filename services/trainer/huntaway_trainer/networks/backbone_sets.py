"""Which backbones a task's models use: those that all tasks share, and perhaps one that was tuned for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from huntaway.errors import NotFound
from huntaway.store.database import Connection
from huntaway.store.models import deep_trainings, releases
from huntaway.store.store import Store
from huntaway.v1 import trainings_pb2 as pb
from huntaway_trainer.networks import cache
from huntaway_trainer.networks.backbones import Prepared


@dataclass(frozen=True)
class BackboneSet:
    teacher: tuple[Prepared, ...]
    student: Prepared
    training: int = 0  # the one that tuned the student's backbone

    @property
    def backbones(self) -> tuple[Prepared, ...]:
        """The teacher's first. A tuned one is last, as it is the last in which a sample is embedded."""
        return tuple(dict.fromkeys([*self.teacher, self.student]))


def in_use(store: Store, connection: Connection, task: str, shared: Sequence[Prepared]) -> BackboneSet:
    """Refits build on the live release's backbone, unless that is lost, is outdated and has a successor, or
    comes from one that is no longer shared."""
    pretrained, row = BackboneSet(tuple(shared), shared[0]), releases.live_training(connection, task)
    if row and deep_trainings.is_outdated(connection, row):
        successor = deep_trainings.successor(connection, row)
        if successor and successor.state not in deep_trainings.UNDER_WAY:
            row = successor if successor.state == pb.TRAINING_STATE_DONE else None
    try:
        return _tuned(store, row, shared) or pretrained
    except NotFound:
        if row and any(
            each.damaged for each in releases.every_kept(connection, task) if each.backbone == row.space
        ):
            return pretrained
        raise


def on_trial(
    store: Store, connection: Connection, task: str, shared: Sequence[Prepared]
) -> BackboneSet | None:
    """That of a deep training which waits to be judged."""
    row = deep_trainings.under_way(connection, task)
    return _tuned(store, row, shared)


def of_task(store: Store, connection: Connection, task: str, shared: Sequence[Prepared]) -> list[Prepared]:
    """Every backbone with which the task's samples must be embedded."""
    sets = in_use(store, connection, task, shared), on_trial(store, connection, task, shared)
    return list(dict.fromkeys([*shared, *(each.student for each in sets if each)]))


def _tuned(
    store: Store, row: deep_trainings.Training | None, shared: Sequence[Prepared]
) -> BackboneSet | None:
    if row is None or not row.space or row.base_space != shared[0].space:
        return None
    tuned = Prepared(shared[0].name, cache.file_of(store, row.space), row.space, shared[0].view_widths)
    teacher = (*shared[1:], tuned) if row.kind == pb.TRAINING_KIND_BACKBONE else tuple(shared)
    return BackboneSet(teacher, tuned, row.id)
