"""Which backbones a task's models use: those that all tasks share, and perhaps one that was tuned for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from huntaway.files import make_folder, write_durably
from huntaway.home import cache_folder
from huntaway.store.database import Connection
from huntaway.store.models import deep_trainings, releases
from huntaway.store.store import Store
from huntaway.v1 import trainings_pb2 as pb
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
    """Refits build on the live release's backbone, unless that comes from one that is no longer shared."""
    live = releases.live(connection, task)
    row = deep_trainings.get(connection, live.training) if live and live.training else None
    return _tuned(store, row, shared) or BackboneSet(tuple(shared), shared[0])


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


def file_of(store: Store, space: str) -> Path:
    """A backbone from the store, as a file in the cache."""
    path = cache_folder() / "spaces" / f"{space}.tflite"
    if not path.exists():
        make_folder(path.parent)
        write_durably(path, store.blobs.get(space))
    return path


def _tuned(
    store: Store, row: deep_trainings.Training | None, shared: Sequence[Prepared]
) -> BackboneSet | None:
    if row is None or not row.space or row.base_space != shared[0].space:
        return None
    tuned = Prepared(shared[0].name, file_of(store, row.space), row.space, shared[0].view_widths)
    teacher = (*shared[1:], tuned) if row.kind == pb.TRAINING_KIND_BACKBONE else tuple(shared)
    return BackboneSet(teacher, tuned, row.id)
