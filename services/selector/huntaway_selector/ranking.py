"""What the selector remembers of a task, so as to rank its pool quickly.

All of it can be rebuilt from the store.
"""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from huntaway.learning.pool import SHORTLIST
from huntaway.learning.strategies.coverage import GAMMA
from huntaway.store import embeddings, labels, teachers, training
from huntaway.store.classrooms import StoredClassroom
from huntaway.store.shortlists import Shortlists
from huntaway.store.store import Store
from huntaway_selector.grouper import Grouper

# While samples keep coming, drawing shortlists takes at most this share of the time.
_DRAWING_SHARE = 0.1


class _State(NamedTuple):
    """A shortlist is drawn again when any of this changes."""

    teacher: int
    embeddings: int
    erasures: int
    tenths_used: int


class Ranker:
    """Keeps one task's classroom fresh. A new one is built aside, so that nobody waits for it."""

    def __init__(self, store: Store, task: str) -> None:
        self._store, self._task = store, task
        self._rng = np.random.default_rng()
        self._grouper = Grouper(store)
        self._shortlists = Shortlists(task)
        self._classroom: StoredClassroom | None = None
        self._drawn_in: _State | None = None
        self._using, self._drawing = threading.Lock(), threading.Lock()
        self._rest_until = 0.0

    @contextlib.contextmanager
    def classroom(self, fresh: bool = False) -> Iterator[StoredClassroom | None]:
        """For one caller at a time, with every stored label taken in. None until a sample is embedded."""
        if fresh or self._classroom is None:
            self._redraw_if_stale()
        with self._using:
            if self._classroom:
                with self._store.database.reading() as connection:
                    self._classroom.catch_up(connection)
            yield self._classroom

    def refresh(self) -> None:
        if time.monotonic() >= self._rest_until:
            self._redraw_if_stale()

    def _redraw_if_stale(self) -> None:
        with self._drawing:
            started = time.monotonic()
            with self._store.database.reading() as connection:
                state = self._state(connection)
            if state != self._drawn_in:
                classroom = self._draw()
                with self._using:
                    self._classroom, self._drawn_in = classroom, state
                self._rest_until = started + (time.monotonic() - started) / _DRAWING_SHARE

    def _state(self, connection: sa.Connection) -> _State:
        return _State(
            teachers.version(connection, self._task),
            embeddings.newest(connection, self._task),
            training.erasures(connection, self._task),
            labels.position(connection, self._task) // (SHORTLIST // 10),
        )

    def _draw(self) -> StoredClassroom | None:
        """Does ahead of time all that the first batch would otherwise wait for."""
        with self._store.database.reading() as connection:
            stored = teachers.get(connection, self._task)
            if stored is None:
                return None
            ids, vectors = self._shortlists.draw(connection, stored.spaces, self._rng)
        features = stored.lens.features(vectors)
        leading = self._grouper.group(ids, features)
        classroom = StoredClassroom(self._task, stored, ids[leading], features[leading])
        classroom.pool.kernel(GAMMA)
        with self._store.database.reading() as connection:
            classroom.catch_up(connection)
        return classroom


class Rankers:
    """A ranker for each task that someone has asked a batch of."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rankers: dict[str, Ranker] = {}

    def of(self, task: str) -> Ranker:
        return self._rankers.setdefault(task, Ranker(self._store, task))

    def refresh(self) -> bool:
        for ranker in list(self._rankers.values()):
            ranker.refresh()
        return False
