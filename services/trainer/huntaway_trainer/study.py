"""A study: the lenses that make a task's features, and the classroom seen through them.

It takes seconds, so it is made aside, and only when the pool or the labels have outgrown the last one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from huntaway.learning.arrays import at_most
from huntaway.learning.distillation import Basis, Distiller
from huntaway.learning.lens import MOST_LABELS, Lens, due_for_weighing, outgrown
from huntaway.learning.pool import SHORTLIST
from huntaway.learning.student import Student
from huntaway.store import embeddings, teachers, training
from huntaway.store.classrooms import StoredClassroom
from huntaway.store.labels import labels
from huntaway.store.samples import samples
from huntaway.store.shortlists import Shortlists
from huntaway.store.teachers import StoredTeacher
from huntaway_trainer.lineups import Lineup

# A tuned backbone takes over once it has embedded this share of what the shortlist can hold.
_SHARE_TO_SWITCH = 0.9


class Counts(NamedTuple):
    embedded: int
    lessons: int
    erasures: int

    def outgrown_by(self, now: "Counts") -> bool:
        grown = outgrown(self.embedded, now.embedded) or due_for_weighing(self.lessons, now.lessons)
        return grown or now.erasures != self.erasures


@dataclass(frozen=True)
class Study:
    lineup: Lineup
    classroom: StoredClassroom
    distiller: Distiller
    counts: Counts

    def student(self, connection: sa.Connection) -> Student | None:
        space = self.lineup.student.space
        return self.distiller.distil(
            self.classroom, lambda ids: embeddings.load(connection, space, ids.tolist())[1]
        )


class Studies:
    """Makes one task's studies."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._shortlists = Shortlists(task)
        self._rng = np.random.default_rng(0)

    def after(self, last: Study | None, lineup: Lineup, connection: sa.Connection) -> Study | None:
        """A new study, if one is due."""
        same = last if last and last.lineup == lineup else None
        if not same and (last or self._switching(lineup, connection)):
            # Other backbones' teacher and release serve until ours know as much.
            return self.whole(lineup, connection)
        if same and not same.counts.outgrown_by(self._at_most(lineup, connection)):
            return None
        lessons, now = self._ready(lineup, connection)
        if same:
            due = same.counts.outgrown_by(now)
        else:
            due = teachers.version(connection, self._task) > 0 or now.embedded > 0
        return self._make(lineup, connection, lessons, now) if due else None

    def whole(self, lineup: Lineup, connection: sa.Connection) -> Study | None:
        """A new study, unless some labelled samples have yet to be embedded."""
        embedded = self._shortlists.embedded(connection, lineup.backbones[-1].space)
        audits = [row.sample_id for row in training.audits(connection, self._task)]
        if not np.isin([*training.lessons(connection, self._task), *audits], embedded).all():
            return None
        leaders = sa.select(samples.c.id).where(samples.c.task == self._task, training.is_leader)
        pool = len(connection.scalars(leaders.limit(SHORTLIST)).all()) if lineup.training else 0
        enough = len(embedded) >= _SHARE_TO_SWITCH * pool
        return self._make(lineup, connection, *self._ready(lineup, connection)) if enough else None

    def _ready(self, lineup: Lineup, connection: sa.Connection) -> tuple[dict[int, int], Counts]:
        """The lessons that are embedded."""
        embedded = self._shortlists.embedded(connection, lineup.backbones[-1].space)
        lessons = training.lessons(connection, self._task)
        ready = np.intersect1d(np.fromiter(lessons, np.int64), embedded).tolist()
        counts = self._at_most(lineup, connection)._replace(lessons=len(ready))
        return {each: lessons[each] for each in ready}, counts

    def _at_most(self, lineup: Lineup, connection: sa.Connection) -> Counts:
        """With every label counted as a lesson, which is far quicker than finding those that are."""
        self._shortlists.embedded(connection, space := lineup.backbones[-1].space)
        labelled = connection.execute(sa.select(sa.func.count()).where(labels.c.task == self._task))
        erasures = training.erasures(connection, self._task)
        return Counts(self._shortlists.ever_embedded(space), labelled.scalar_one(), erasures)

    def _switching(self, lineup: Lineup, connection: sa.Connection) -> bool:
        spaces = tuple(backbone.space for backbone in lineup.teacher)
        return bool(lineup.training) or teachers.spaces(connection, self._task) not in ((), spaces)

    def _make(
        self, lineup: Lineup, connection: sa.Connection, lessons: dict[int, int], counts: Counts
    ) -> Study:
        backbones, spaces = lineup.backbones, tuple(backbone.space for backbone in lineup.teacher)
        ids, vectors = self._shortlists.draw(connection, [each.space for each in backbones], self._rng)
        ends = np.cumsum([0, *(sum(backbone.view_widths) for backbone in backbones)])
        place = backbones.index(lineup.student)
        of_teacher, of_student = slice(ends[len(spaces)]), slice(ends[place], ends[place + 1])
        # When every sample is erased or held out, a blank one stands in, so that the lenses keep no trace.
        pool = vectors if len(ids) else np.zeros((1, ends[-1]), np.float32)
        some = np.fromiter(lessons, np.int64)[at_most(len(lessons), MOST_LABELS, self._rng)]
        known, labelled = embeddings.load_joined(connection, spaces, some.tolist())
        classes = np.array([lessons[each] for each in known.tolist()])
        widths = [width for backbone in lineup.teacher for width in backbone.view_widths]
        lens = Lens.fit(pool[:, of_teacher], widths).weighed(pool[:, of_teacher], labelled, classes)
        also = "" if lineup.student in lineup.teacher else lineup.student.space
        classroom = StoredClassroom(
            self._task, StoredTeacher(spaces, lens), ids, lens.features(vectors[:, of_teacher]), also
        )
        classroom.catch_up(connection)
        distiller = Distiller(Basis.fit(pool[:, of_student]), ids, vectors[:, of_student])
        study = Study(lineup, classroom, distiller, counts)
        study.student(connection)  # loads the labelled samples, so that no refit has to
        return study
