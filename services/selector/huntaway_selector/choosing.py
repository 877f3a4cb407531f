"""Which samples go into a batch, and their pre-labels."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import sqlalchemy as sa

from huntaway.learning import audits, look_alikes
from huntaway.learning.learner import FIRST_BATCH, LARGEST_BATCH
from huntaway.learning.strategies import DEFAULT_STRATEGY, STRATEGIES
from huntaway.learning.strategies.random import reservoir
from huntaway.rpc.probabilities import likeliest
from huntaway.store.labelling import tasks
from huntaway.store.labelling.labels import labels
from huntaway.store.labelling.training import is_leader, unlabelled
from huntaway.store.models.learners import StoredLearner
from huntaway.store.pool.batches import leases
from huntaway.store.pool.embeddings import embeddings
from huntaway.store.pool.samples import first_path, origin_of, samples
from huntaway.v1.selector_pb2 import Tile

# Beyond this, a tile's near-duplicates get no label entries of their own; they count through their leader.
_MOST_NEAR_DUPLICATES = 1_000
_DRAWS_PER_AUDIT = 20

available = unlabelled & is_leader & ~sa.exists().where(leases.c.sample_id == samples.c.id)


def choose(
    connection: sa.Connection, task: tasks.Task, learner: StoredLearner, size: int
) -> tuple[list[int], list[int]]:
    """The ids of the samples to show, and of those likely to be shown next.

    Size 0 is the learner's choice.
    """
    rng = np.random.default_rng()
    leased = connection.scalars(sa.select(leases.c.sample_id).where(leases.c.task == task.name)).all()
    ranked = learner.rank(STRATEGIES[task.strategy or DEFAULT_STRATEGY], rng, leased)
    ranked = _still_offered(connection, learner, ranked)
    chosen = learner.sample_ids[learner.batch(ranked, size)].tolist()
    upcoming = learner.sample_ids[list(islice(ranked, 2 * len(chosen)))].tolist()

    room = size or (LARGEST_BATCH if learner.teacher else FIRST_BATCH)
    # When nothing else is left, what was held back is offered too, so that every sample can get a label.
    wanted = room - len(chosen) if not upcoming else 0
    due = min(
        audits.audits_due(len(learner.training_labels), _audit_labels(connection, task.name)), room // 2
    )
    held_out = _audit_samples(connection, learner, max(due, wanted), rng) if due or wanted else []
    chosen = chosen[: room - len(held_out)] + held_out
    return chosen or _passed_over(connection, task.name, room), upcoming


def tiles(
    connection: sa.Connection, task: str, learner: StoredLearner | None, sample_ids: Sequence[int]
) -> list[Tile]:
    """For those of the samples that are available, in the order given."""
    query = sa.select(samples, first_path).where(samples.c.id.in_(sample_ids), available)
    rows = {row.id: row for row in connection.execute(query) if row.task == task}
    made = {
        sample_id: Tile(
            sample_id=sample_id,
            origin=origin_of(rows[sample_id]),
            audit=bool(rows[sample_id].audit_probability),
        )
        for sample_id in sample_ids
        if sample_id in rows
    }
    followers = sa.select(samples.c.leader_id, samples.c.id).where(samples.c.leader_id.in_(made), unlabelled)
    for leader_id, follower_id in connection.execute(followers):
        if len(made[leader_id].near_duplicate_ids) < _MOST_NEAR_DUPLICATES:
            made[leader_id].near_duplicate_ids.append(follower_id)
    if learner:
        _pre_label(connection, learner, made)
    return list(made.values())


def _pre_label(connection: sa.Connection, learner: StoredLearner, made: dict[int, Tile]) -> None:
    ids, features = learner.look_up(connection, np.array(list(made), np.int64))
    if learner.teacher is None:
        for sample_id, group in zip(ids.tolist(), look_alikes.groups(features).tolist(), strict=True):
            made[sample_id].look_alikes = group + 1
        return
    for sample_id, probabilities in zip(ids.tolist(), learner.probabilities(ids, features), strict=True):
        made[sample_id].probabilities.extend(likeliest(learner.class_ids, probabilities))
        made[sample_id].pre_label = made[sample_id].probabilities[0].class_id


def _audits(task: str) -> sa.Select[int]:
    return sa.select(samples.c.id).where(samples.c.task == task, samples.c.audit_probability > 0)


def _audit_labels(connection: sa.Connection, task: str) -> int:
    query = sa.select(sa.func.count()).where(labels.c.sample_id.in_(_audits(task)))
    return connection.execute(query).scalar_one()


def _audit_samples(
    connection: sa.Connection, learner: StoredLearner, most: int, rng: np.random.Generator
) -> list[int]:
    """At random. Asking whether a sample is ready is slow, so that is asked of only a draw of them."""
    drawn = reservoir(
        connection.scalars(_audits(learner.task).where(unlabelled)).all(), _DRAWS_PER_AUDIT * most, rng
    )
    embedded = sa.exists().where(
        embeddings.c.sample_id == samples.c.id, embeddings.c.space == learner.stored.spaces[-1]
    )
    ready = connection.scalars(_offered(drawn).where(embedded)).all()
    return list(map(int, rng.permutation(ready)[:most]))


def _still_offered(connection: sa.Connection, learner: StoredLearner, places: Iterator[int]) -> Iterator[int]:
    """Since the shortlist was drawn, some of its samples have been skipped, grouped or erased."""
    while some := list(islice(places, LARGEST_BATCH)):
        ids = learner.sample_ids[some].tolist()
        offered = set(connection.scalars(_offered(ids)))
        yield from (place for place, sample_id in zip(some, ids, strict=True) if sample_id in offered)


def _offered(sample_ids: Sequence[int]) -> sa.Select[int]:
    return sa.select(samples.c.id).where(samples.c.id.in_(sample_ids), available, samples.c.skipped.is_(None))


def _passed_over(connection: sa.Connection, task: str, most: int) -> list[int]:
    query = sa.select(samples.c.id).where(samples.c.task == task, samples.c.skipped.is_not(None), available)
    return list(connection.scalars(query.order_by(samples.c.skipped).limit(most)))
