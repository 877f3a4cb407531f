"""What the selector remembers of a task, so as to rank its pool quickly.

All of it can be rebuilt from the store.
"""

import contextlib
import threading
import time
from collections.abc import Iterator

import numpy as np

from huntaway.learning.arrays import Floats, Ints
from huntaway.learning.pool import LABELS_PER_SHORTLIST
from huntaway.learning.strategies import DEFAULT_STRATEGY, STRATEGIES
from huntaway.store import activity
from huntaway.store.activity import Activity
from huntaway.store.labelling import labels, training
from huntaway.store.models import teachers
from huntaway.store.models.learners import StoredLearner
from huntaway.store.pool import embeddings, groups
from huntaway.store.pool.shortlists import Shortlists
from huntaway.store.store import Store
from huntaway_selector.grouper import Grouper

# While samples keep coming, drawing shortlists takes at most this share of the time.
_DRAWING_SHARE = 0.1


class Ranker:
    """Keeps one task's learner fresh. A new one is built aside, so that nobody waits for it."""

    def __init__(self, store: Store, task: str) -> None:
        self._store, self._task = store, task
        self._rng = np.random.default_rng()
        self._grouper = Grouper(store)
        self._shortlists = Shortlists(task)
        self._learner: StoredLearner | None = None
        # The shortlist and the audit samples that are grouped with it.
        self._to_group: tuple[Ints, Floats] = np.empty(0, np.int64), np.empty((0, 0), np.float32)
        self._drawn_in: tuple[int, ...] = ()
        self._seen: Activity | None = None
        self._using, self._drawing = threading.Lock(), threading.Lock()
        self._rest_until = 0.0

    @contextlib.contextmanager
    def learner(self, fresh: bool = False) -> Iterator[StoredLearner | None]:
        """For one caller at a time, with every stored label taken in. None until a sample is embedded."""
        if fresh or self._learner is None:
            self._redraw_if_stale()
        with self._using:
            if self._learner:
                with self._store.database.reading() as connection:
                    self._learner.catch_up(connection)
            yield self._learner

    def refresh(self, now: Activity) -> bool:
        """Do a step of background work. Returns whether there is more to do at once."""
        if now != self._seen and time.monotonic() >= self._rest_until:
            self._redraw_if_stale()
            self._seen = now
        with self._drawing:
            if self._learner is None or self._grouper.finished:
                return False
            self._grouper.step(*self._to_group)
            if self._grouper.finished and self._grouper.followers:
                self._seen, self._drawn_in = None, ()  # others can have the followers' places
        return True

    def _redraw_if_stale(self) -> None:
        with self._drawing:
            started = time.monotonic()
            with self._store.database.reading() as connection:
                now = activity.of_tasks(connection)[self._task]
                used = labels.position(connection, self._task) // LABELS_PER_SHORTLIST
                state = now.teacher, now.newest_embedding, training.erasures(connection, self._task), used
            if state != self._drawn_in:
                learner = self._draw()
                with self._using:
                    self._learner, self._drawn_in = learner, state
                self._rest_until = started + (time.monotonic() - started) / _DRAWING_SHARE

    def _draw(self) -> StoredLearner | None:
        """Does ahead of time all that the first batch would otherwise wait for."""
        with self._store.database.reading() as connection:
            stored = teachers.get(connection, self._task)
            if stored is None:
                return None
            ids, vectors = self._shortlists.draw(connection, stored.spaces, self._rng)
            audits, theirs = embeddings.load_joined(
                connection, stored.spaces, groups.imported_audits(connection, self._task)
            )
        features = stored.projection.features(vectors)
        self._to_group = (
            np.concatenate([ids, audits]),
            np.concatenate([features, stored.projection.features(theirs)]),
        )
        self._grouper.followers.clear()  # none is drawn, unless its leader was erased
        self._grouper.step(*self._to_group)
        leading = ~np.isin(ids, list(self._grouper.followers))
        learner = StoredLearner(self._task, stored, ids[leading], features[leading])
        with self._store.database.reading() as connection:
            learner.catch_up(connection)
        next(learner.rank(STRATEGIES[DEFAULT_STRATEGY], self._rng), None)  # computes its kernel
        return learner


class Rankers:
    """A ranker for each task."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rankers: dict[str, Ranker] = {}

    def of(self, task: str) -> Ranker:
        return self._rankers.get(task) or self._rankers.setdefault(task, Ranker(self._store, task))

    def refresh(self) -> bool:
        with self._store.database.reading() as connection:
            tasks = activity.of_tasks(connection)
        return sum(self.of(task).refresh(now) for task, now in tasks.items()) > 0
