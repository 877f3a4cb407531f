"""Keeping each task's release up to date. A refit is linear algebra on features that are in memory."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence

import sqlalchemy as sa

from huntaway.errors import Conflict
from huntaway.store import activity, labels, releases, teachers, training
from huntaway.store.activity import Activity
from huntaway.store.classrooms import StoredClassroom
from huntaway.store.store import Store
from huntaway_trainer import releasing
from huntaway_trainer.backbones import Prepared
from huntaway_trainer.study import Studies, Study

# Labels that were imported are embedded one by one. Meanwhile, releases come no more often than this.
_SECONDS_BETWEEN_PARTIAL_FITS = 3


class Fitter:
    def __init__(
        self, store: Store, task: str, backbones: Sequence[Prepared], announce: Callable[[str], None]
    ) -> None:
        self._store, self._task, self._backbone, self._announce = store, task, backbones[0], announce
        self._studies = Studies(task, backbones)
        self._study: Study | None = None
        self._studied_at: tuple[int, int] | None = None
        # The task's revision and the number of labels in the newest release from this study.
        self._released: tuple[int | None, int] | None = None
        self._lock = threading.Lock()
        self._rest_until = 0.0

    @contextlib.contextmanager
    def classroom(self) -> Iterator[StoredClassroom]:
        """With a teacher that knows every stored label."""
        with self._lock:
            if self._study:
                with self._store.database.reading() as connection:
                    self._study.classroom.catch_up(connection)
            if self._study is None or self._study.classroom.teacher is None:
                raise Conflict(f"The task {self._task!r} has no model yet. Label a few samples first.")
            yield self._study.classroom

    def study(self, now: Activity) -> bool:
        """Replace the study if it is outgrown. Returns whether it did."""
        if self._studied_at == (now.revision, now.newest_embedding):
            return False
        with self._store.database.reading() as connection:
            study = self._studies.after(self._study, connection)
            position = labels.position(connection, self._task)
            # A trainer that has only started again has nothing new to release.
            released = None if self._study else self._live(connection)
        if study:
            with self._store.database.writing() as connection:
                teachers.replace(connection, self._task, study.classroom.stored, position)
            with self._lock:
                self._study, self._released = study, released
        self._studied_at = now.revision, now.newest_embedding
        return study is not None

    def refit(self, now: Activity) -> None:
        """Make a release, unless the live one knows all that is stored."""
        with self._lock:
            if self._study and self._released != (now.revision, len(self._study.classroom.lessons)):
                self._release(self._study)

    def _release(self, study: Study) -> None:
        classroom = study.classroom
        with self._store.database.reading() as connection:
            if training.erasures(connection, self._task) != study.counts.erasures:
                return  # the study holds an erased sample, and another is on its way
            look_again = time.monotonic() > self._rest_until
            if look_again:
                self._rest_until = time.monotonic() + _SECONDS_BETWEEN_PARTIAL_FITS
            classroom.catch_up(connection, look_again)
            revision, lessons = classroom.revision, len(classroom.lesson_ids)
            if self._released == (revision, lessons):
                return
            if student := study.student(connection):
                release = releasing.describe(connection, self._task, student, self._backbone, lessons)
        if student:
            releasing.publish(self._store, release, student, self._backbone, revision)
        elif not classroom.lessons:
            releasing.withdraw(self._store, self._task)
        self._released = revision, lessons
        self._announce(self._task)

    def _live(self, connection: sa.Connection) -> tuple[int | None, int] | None:
        """What the live release was fitted to, if it is of our backbone."""
        live = releases.live(connection, self._task)
        if live is None or live.feature_space != self._backbone.space:
            return None
        return releases.live_revision(connection, self._task), live.labels


class Fitters:
    """A fitter for each task."""

    def __init__(self, store: Store, backbones: Sequence[Prepared], announce: Callable[[str], None]) -> None:
        self._store, self._backbones, self._announce = store, backbones, announce
        self._fitters: dict[str, Fitter] = {}

    def of(self, task: str) -> Fitter:
        if task not in self._fitters:
            self._fitters.setdefault(task, Fitter(self._store, task, self._backbones, self._announce))
        return self._fitters[task]

    def every(self) -> list[tuple[Fitter, Activity]]:
        with self._store.database.reading() as connection:
            return [(self.of(task), now) for task, now in activity.of_tasks(connection).items()]
