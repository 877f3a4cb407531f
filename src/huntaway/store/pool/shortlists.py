"""Drawing a bounded set of embedded samples to stand for a task's pool, however large that is."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from huntaway.learning.arrays import Ints
from huntaway.learning.pool import SHORTLIST
from huntaway.learning.schedule import Counts
from huntaway.store.labelling.training import erasures, is_leader, label_count, not_audited, unlabelled
from huntaway.store.pool.embeddings import embeddings
from huntaway.store.pool.samples import samples

# The newest samples get this many places for certain, so that what a camera has just sent is seen soon.
_NEWEST = SHORTLIST // 5


@dataclass
class _Known:
    ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    number: int = 0  # of the newest embedding
    ever: int = 0
    # At this length the list is read afresh, or it would keep every sample that was ever shed.
    most: int = 0


class Shortlists:
    """Remembers which of a task's samples are embedded: 8 bytes for each."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._known: defaultdict[str, _Known] = defaultdict(_Known)

    def embedded(self, connection: sa.Connection, space: str) -> Ints:
        """The ids of the samples that have been embedded in this space, oldest first. Some may be gone."""
        known = self._known[space]
        number, new = self._since(connection, space, known.number)
        if len(new):
            # One whose image could not be read at first comes a second time.
            ids, first = np.concatenate([known.ids[~np.isin(known.ids, new)], new]), not known.number
            if len(ids) > known.most:
                ids = ids if first else self._since(connection, space, 0)[1]
                known.most = max(2 * len(ids), SHORTLIST)
            known.ids, known.number, known.ever = ids, number, known.ever + len(new)
        return known.ids

    def counts(self, connection: sa.Connection, space: str) -> Counts:
        """The count of embedded samples goes on rising while a full pool is renewed."""
        self.embedded(connection, space)
        task = self._task
        return Counts(self._known[space].ever, label_count(connection, task), erasures(connection, task))

    def _since(self, connection: sa.Connection, space: str, number: int) -> tuple[int, Ints]:
        query = (
            sa.select(embeddings.c.number, embeddings.c.sample_id)
            .where(embeddings.c.task == self._task, embeddings.c.number > number, embeddings.c.space == space)
            .order_by(embeddings.c.number)
        )
        ids = np.empty(0, np.int64)
        for rows in connection.execute(query).partitions(100_000):
            number, ids = rows[-1].number, np.concatenate([ids, [sample_id for _, sample_id in rows]])
        return number, ids

    def draw(
        self, connection: sa.Connection, space: str, rng: np.random.Generator, preferred: Ints | None = None
    ) -> Ints:
        """Embedded leaders that are not held out for audit, in random order.

        Of too many, the unlabelled come first; and of those the newest, and then the preferred.
        """
        ids = self.embedded(connection, space)
        older = rng.permutation(ids[:-_NEWEST])
        later = ~np.isin(older, [] if preferred is None else preferred)
        order = np.concatenate([ids[-_NEWEST:], older[~later], older[later]])
        waiting: list[int] = []
        labelled: list[int] = []
        query = sa.select(samples.c.id, unlabelled).where(is_leader, not_audited)
        for start in range(0, len(order), SHORTLIST):
            some = order[start : start + SHORTLIST].tolist()
            found = dict(connection.execute(query.where(samples.c.id.in_(some))).all())
            for sample_id in filter(found.__contains__, some):
                (waiting if found[sample_id] else labelled).append(sample_id)
            if len(waiting) >= SHORTLIST:
                break
        return rng.permutation(np.array([*waiting, *labelled][:SHORTLIST], np.int64))
