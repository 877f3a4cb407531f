"""Which samples to embed next. Embedding is far slower than ingest, so the order matters."""

import random
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from huntaway.store import activity, training
from huntaway.store.activity import Activity
from huntaway.store.database import Database
from huntaway.store.embeddings import embeddings
from huntaway.store.labels import labels
from huntaway.store.samples import samples

# Small, so that a label given now waits for little else.
_AT_ONCE = 4


@dataclass
class _Queue:
    revision: int = -1
    erasures: int = 0
    newest: int = 0
    labelled: list[int] = field(default_factory=list)
    pool: list[int] = field(default_factory=list)


class Backlog:
    """Labelled samples come first.

    The rest come at random, so that what is embedded is a fair sample of the pool.
    """

    def __init__(self, database: Database, spaces: Sequence[str]) -> None:
        self._database = database
        self._missing = sa.or_(
            *(
                ~sa.exists().where(embeddings.c.sample_id == samples.c.id, embeddings.c.space == space)
                for space in spaces
            )
        )
        self._queues: dict[str, _Queue] = {}
        self._lock = threading.Lock()

    def take(self) -> Sequence[sa.Row[int, str, str]]:
        """The id, task and preview of a few samples that lack an embedding. Tasks take turns."""
        with self._lock, self._database.reading() as connection:
            for task, now in activity.of_tasks(connection).items():
                self._scan(connection, task, now)
            while waiting := [queue for queue in self._queues.values() if queue.labelled or queue.pool]:
                queue = random.choice(waiting)
                ids = _pop_at_random(queue.labelled or queue.pool)
                query = sa.select(samples.c.id, samples.c.task, samples.c.preview)
                if rows := connection.execute(query.where(samples.c.id.in_(ids), self._missing)).all():
                    return rows
            return []

    def forget(self) -> None:
        """Look at every sample again, because some that were taken were not embedded."""
        with self._lock:
            self._queues.clear()

    def _scan(self, connection: sa.Connection, task: str, now: Activity) -> None:
        queue = self._queues.setdefault(task, _Queue())
        if queue.revision != now.revision:
            erasures = training.erasures(connection, task)
            if erasures != queue.erasures:
                # An erased leader hands over to a follower, which was never embedded.
                queue = self._queues[task] = _Queue(erasures=erasures)
            queue.revision = now.revision
            voting = sa.select(samples.c.id).join(labels).where(labels.c.task == task, training.own_vote)
            queue.labelled = list(connection.scalars(voting.where(self._missing)))
        if now.newest_sample > queue.newest:
            new = sa.select(samples.c.id).where(samples.c.task == task, samples.c.id > queue.newest)
            queue.pool += connection.scalars(new.where(training.is_leader, self._missing))
            queue.newest = now.newest_sample


def _pop_at_random(ids: list[int]) -> list[int]:
    popped = []
    for _ in range(min(_AT_ONCE, len(ids))):
        place = random.randrange(len(ids))
        ids[place], ids[-1] = ids[-1], ids[place]
        popped.append(ids.pop())
    return popped
