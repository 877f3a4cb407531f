"""A study: the lenses that make a task's features, and the classroom seen through them.

It takes seconds, so it is made aside, and only when the pool or the labels have outgrown the last one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from huntaway.learning.arrays import at_most
from huntaway.learning.distillation import Basis, Distiller
from huntaway.learning.lens import MOST_LABELS, Lens, due_for_weighing, outgrown
from huntaway.learning.student import Student
from huntaway.store import embeddings, teachers, training
from huntaway.store.classrooms import StoredClassroom
from huntaway.store.shortlists import Shortlists
from huntaway.store.teachers import StoredTeacher
from huntaway_trainer.backbones import Prepared


class Counts(NamedTuple):
    embedded: int
    lessons: int
    erasures: int


@dataclass(frozen=True)
class Study:
    classroom: StoredClassroom
    distiller: Distiller
    counts: Counts

    def student(self, connection: sa.Connection) -> Student | None:
        space = self.classroom.stored.spaces[0]
        return self.distiller.distil(
            self.classroom, lambda ids: embeddings.load(connection, space, ids.tolist())[1]
        )


class Studies:
    """Makes one task's studies."""

    def __init__(self, task: str, backbones: Sequence[Prepared]) -> None:
        self._task, self._backbones = task, backbones
        self._spaces = tuple(backbone.space for backbone in backbones)
        self._shortlists = Shortlists(task)
        self._rng = np.random.default_rng(0)

    def after(self, last: Study | None, connection: sa.Connection) -> Study | None:
        """A new study, if one is due."""
        embedded = self._shortlists.embedded(connection, self._spaces[-1])
        lessons = training.lessons(connection, self._task)
        ready = np.intersect1d(np.fromiter(lessons, np.int64), embedded).tolist()
        now = Counts(len(embedded), len(ready), training.erasures(connection, self._task))
        if last:
            then = last.counts
            due = now.erasures != then.erasures or outgrown(then.embedded, now.embedded)
            due |= due_for_weighing(then.lessons, now.lessons)
        else:
            # Other backbones' teacher and release serve until ours know as much.
            switching = teachers.spaces(connection, self._task) not in ((), self._spaces)
            stored = teachers.version(connection, self._task) > 0
            due = len(ready) == len(lessons) if switching else stored or now.embedded > 0
        return self._make(connection, {each: lessons[each] for each in ready}, now) if due else None

    def _make(self, connection: sa.Connection, lessons: dict[int, int], counts: Counts) -> Study:
        ids, vectors = self._shortlists.draw(connection, self._spaces, self._rng)
        widths = [width for backbone in self._backbones for width in backbone.view_widths]
        # When every sample is erased or held out, a blank one stands in, so that the lenses keep no trace.
        pool = vectors if len(ids) else np.zeros((1, sum(widths)), np.float32)
        some = np.fromiter(lessons, np.int64)[at_most(len(lessons), MOST_LABELS, self._rng)]
        known, labelled = embeddings.load_joined(connection, self._spaces, some.tolist())
        labels = np.array([lessons[each] for each in known.tolist()])
        lens = Lens.fit(pool, widths).weighed(pool, labelled, labels)
        classroom = StoredClassroom(
            self._task, StoredTeacher(self._spaces, lens), ids, lens.features(vectors)
        )
        classroom.catch_up(connection)
        students = slice(sum(self._backbones[0].view_widths))
        study = Study(classroom, Distiller(Basis.fit(pool[:, students]), ids, vectors[:, students]), counts)
        study.student(connection)  # loads the labelled samples, so that no refit has to
        return study
