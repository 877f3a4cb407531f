"""Keeping one task's teacher and student up to date.

There are two paces. A refit follows every change of labels, and is linear algebra on features that are in
memory. A study fits the lenses that make those features; it takes seconds, so it is done aside, when the pool
or the labels have outgrown the last one.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from huntaway.errors import Conflict
from huntaway.learning.arrays import Floats, Ints, at_most
from huntaway.learning.distillation import Basis, Distiller
from huntaway.learning.lens import MOST_LABELS, Lens, due_for_weighing, outgrown
from huntaway.store import activity, embeddings, labels, releases, teachers, training
from huntaway.store.activity import Activity
from huntaway.store.classrooms import StoredClassroom
from huntaway.store.shortlists import Shortlists
from huntaway.store.store import Store
from huntaway.store.teachers import StoredTeacher
from huntaway_trainer import releasing
from huntaway_trainer.backbones import Prepared

# Labels that were imported are embedded one by one. Meanwhile, releases come no more often than this.
_SECONDS_BETWEEN_PARTIAL_FITS = 3


@dataclass
class _Study:
    classroom: StoredClassroom
    distiller: Distiller
    embedded: int
    lessons: int
    erasures: int
    # The task's revision and the number of labels in the newest release made from this study.
    released: tuple[int | None, int] | None = None


class Fitter:
    def __init__(
        self, store: Store, task: str, backbones: Sequence[Prepared], announce: Callable[[str], None]
    ) -> None:
        self._store, self._task, self._backbones, self._announce = store, task, backbones, announce
        self._spaces = tuple(backbone.space for backbone in backbones)
        self._shortlists = Shortlists(task)
        self._rng = np.random.default_rng(0)
        self._study: _Study | None = None
        self._lock = threading.Lock()
        self._looked: tuple[int, int] | None = None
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

    def refit(self, now: Activity) -> None:
        """Make a release, unless the live one knows all that is stored."""
        if self._study is None or self._study.released == (now.revision, len(self._study.classroom.lessons)):
            return
        with self._lock, self._store.database.reading() as connection:
            study = self._study
            if training.erasures(connection, self._task) != study.erasures:
                return
            classroom = study.classroom
            if len(classroom.lesson_ids) < len(classroom.lessons) and time.monotonic() > self._rest_until:
                classroom.revision = -1
                self._rest_until = time.monotonic() + _SECONDS_BETWEEN_PARTIAL_FITS
            classroom.catch_up(connection)
            state = classroom.revision, len(classroom.lesson_ids)
            if state == study.released:
                return
            student = study.distiller.distil(classroom, lambda ids: self._students_view(connection, ids))
            release = student and releasing.describe(
                connection, self._task, student, self._backbones[0], state[1]
            )
        if student and release:
            releasing.publish(self._store, release, student, self._backbones[0], state[0])
        elif not classroom.lessons:
            releasing.withdraw(self._store, self._task)
        study.released = state
        self._announce(self._task)

    def study(self, now: Activity) -> bool:
        """Fit the lenses again if they are outgrown. Returns whether it did."""
        looked = now.revision, now.newest_embedding
        if looked == self._looked:
            return False
        with self._store.database.reading() as connection:
            study = self._new_study(connection)
            position = labels.position(connection, self._task)
        if study:
            with self._store.database.writing() as connection:
                teachers.replace(connection, self._task, study.classroom.stored, position)
            with self._lock:
                self._study = study
        self._looked = looked
        return study is not None

    def _new_study(self, connection: sa.Connection) -> _Study | None:
        embedded = self._shortlists.embedded(connection, self._spaces[-1])
        lessons = training.lessons(connection, self._task)
        ready = np.intersect1d(np.fromiter(lessons, np.int64), embedded)
        erasures, last = training.erasures(connection, self._task), self._study
        if last and not (
            erasures != last.erasures
            or outgrown(last.embedded, len(embedded))
            or due_for_weighing(last.lessons, len(ready))
        ):
            return None
        if (
            not last
            and len(ready) < len(lessons)
            and teachers.spaces(connection, self._task) not in ((), self._spaces)
        ):
            return None  # the old backbones' teacher and release serve until the new ones know as much
        ids, vectors = self._shortlists.draw(connection, self._spaces, self._rng)
        widths = [width for backbone in self._backbones for width in backbone.view_widths]
        if not len(ids) and not last:
            return None
        # When every sample has been erased, a blank one replaces the lenses that were fitted to them.
        pool = vectors if len(ids) else np.zeros((1, sum(widths)), np.float32)
        some = ready[at_most(len(ready), MOST_LABELS, self._rng)]
        known, labelled = embeddings.load_joined(connection, self._spaces, some.tolist())
        lens = Lens.fit(pool, widths).weighed(
            pool, labelled, np.array([lessons[each] for each in known.tolist()])
        )
        classroom = StoredClassroom(
            self._task, StoredTeacher(self._spaces, lens), ids, lens.features(vectors)
        )
        classroom.catch_up(connection)
        students = slice(sum(self._backbones[0].view_widths))
        distiller = Distiller(Basis.fit(pool[:, students]), ids, vectors[:, students])
        distiller.distil(
            classroom, lambda ids: self._students_view(connection, ids)
        )  # so that refits start warm
        return _Study(
            classroom,
            distiller,
            len(embedded),
            len(ready),
            erasures,
            None if last else self._live(connection),
        )

    def _students_view(self, connection: sa.Connection, sample_ids: Ints) -> Floats:
        return embeddings.load(connection, self._spaces[0], sample_ids.tolist())[1]

    def _live(self, connection: sa.Connection) -> tuple[int | None, int] | None:
        """What the live release was fitted to, if it is of our backbone."""
        live = releases.live(connection, self._task)
        if live is None or live.feature_space != self._spaces[0]:
            return None
        return releases.live_revision(connection, self._task), live.labels


class Fitters:
    """A fitter for each task."""

    def __init__(self, store: Store, backbones: Sequence[Prepared], announce: Callable[[str], None]) -> None:
        self._store, self._backbones, self._announce = store, backbones, announce
        self._fitters: dict[str, Fitter] = {}

    def of(self, task: str) -> Fitter:
        return self._fitters.get(task) or self._fitters.setdefault(
            task, Fitter(self._store, task, self._backbones, self._announce)
        )

    def every(self) -> list[tuple[Fitter, Activity]]:
        with self._store.database.reading() as connection:
            return [(self.of(task), now) for task, now in activity.of_tasks(connection).items()]
