"""Leasing batches, so that no two people get the same sample and an abandoned batch returns to the pool."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from huntaway.errors import InvalidInput, NotFound, Unavailable
from huntaway.names import check_text
from huntaway.store.database import Database, chunks, now
from huntaway.store.labelling import tasks
from huntaway.store.labelling.training import unlabelled
from huntaway.store.pool.batches import batches, leases
from huntaway.store.pool.samples import samples
from huntaway.v1.selector_pb2 import Batch, LeaseBatchRequest
from huntaway_selector import choosing
from huntaway_selector.fields import MAX_ID_LENGTH
from huntaway_selector.ranking import Ranker, Rankers

MAX_BATCH = 200
USUAL_LEASE, LONGEST_LEASE = timedelta(minutes=10), timedelta(weeks=1)
# Replicas that rank at the same moment choose much the same samples. The loser chooses again.
_RACES = 8


def lease(database: Database, rankers: Rankers, request: LeaseBatchRequest) -> Batch:
    check_text("batch's id", request.batch_id, MAX_ID_LENGTH)
    if not 0 <= request.size <= MAX_BATCH or len(request.sample_ids) > MAX_BATCH:
        raise InvalidInput(
            f"A batch may have up to {MAX_BATCH} samples, not {request.size or len(request.sample_ids)}."
        )
    expires = _expiry(request.lease_seconds)
    ended = batches.c.expires <= now()
    with database.reading() as connection:
        task = tasks.get(connection, request.task)
        any_ended = connection.scalar(sa.select(sa.exists().where(ended)))
    if any_ended:
        with database.writing() as connection:
            connection.execute(batches.delete().where(ended))
    ranker = rankers.of(task.name)
    return (
        _lease(database, ranker, task, request, expires, last_try=False)
        or _lease(database, ranker, task, request, expires, last_try=True)
        or Batch(id=request.batch_id, task=task.name)
    )


def extend(database: Database, given_task: str, batch_id: str, seconds: int) -> datetime:
    expires = _expiry(seconds)
    with database.writing() as connection:
        lasting = _named(tasks.get(connection, given_task).name, batch_id) & (batches.c.expires > now())
        if not connection.execute(batches.update().where(lasting).values(expires=expires)).rowcount:
            raise NotFound(f"The lease of batch {batch_id!r} has ended. Ask for a new batch.")
    return expires


def end(database: Database, given_task: str, batch_id: str, skipped_ids: Sequence[int]) -> None:
    with database.writing() as connection:
        task = tasks.get(connection, given_task).name
        for chunk in chunks(skipped_ids):
            connection.execute(
                samples.update().where(samples.c.id.in_(chunk), samples.c.task == task).values(skipped=now())
            )
        connection.execute(batches.delete().where(_named(task, batch_id)))


def _lease(
    database: Database,
    ranker: Ranker,
    task: tasks.Task,
    request: LeaseBatchRequest,
    expires: datetime,
    last_try: bool,
) -> Batch | None:
    """None if there is nothing to show.

    Before the last try, a short batch also sends for a fresh shortlist.
    """
    with ranker.learner(fresh=last_try) as learner:
        for races_left in reversed(range(_RACES)):
            with database.reading() as connection:
                if leased := _remainder(connection, task.name, request.batch_id):
                    return leased
                chosen, upcoming = list(request.sample_ids), list[int]()
                if learner and not chosen:
                    chosen, upcoming = choosing.choose(connection, task, learner, request.size)
                    if not upcoming and not last_try:
                        return None
                tiles = choosing.tiles(connection, task.name, learner, chosen)
            if not tiles:
                return None
            with database.writing() as connection:
                if leased := _remainder(connection, task.name, request.batch_id):
                    return leased
                wanted = samples.c.id.in_([tile.sample_id for tile in tiles])
                free = set(connection.scalars(sa.select(samples.c.id).where(wanted, choosing.available)))
                if len(free) == len(tiles) or (free and not races_left):
                    tiles = [tile for tile in tiles if tile.sample_id in free]
                    batch = Batch(
                        id=request.batch_id, task=task.name, tiles=tiles, upcoming_sample_ids=upcoming
                    )
                    _record(connection, batch, request.person, expires)
                    batch.expires.FromDatetime(expires)
                    return batch
    raise Unavailable("Other people took every sample that was chosen for this batch. Ask again.")


def _record(connection: sa.Connection, batch: Batch, person: str, expires: datetime) -> None:
    connection.execute(
        batches.insert().values(
            task=batch.task, id=batch.id, person=person, expires=expires, content=batch.SerializeToString()
        )
    )
    connection.execute(
        leases.insert(),
        [{"sample_id": tile.sample_id, "task": batch.task, "batch_id": batch.id} for tile in batch.tiles],
    )


def _remainder(connection: sa.Connection, task: str, batch_id: str) -> Batch | None:
    """What is still unlabelled of a batch whose lease lasts."""
    row = connection.execute(batches.select().where(_named(task, batch_id))).first()
    if row is None:
        return None
    whole = Batch.FromString(row.content)
    ids = [tile.sample_id for tile in whole.tiles]
    left = set(connection.scalars(sa.select(samples.c.id).where(samples.c.id.in_(ids), unlabelled)))
    tiles = [tile for tile in whole.tiles if tile.sample_id in left]
    batch = Batch(id=batch_id, task=task, tiles=tiles, upcoming_sample_ids=whole.upcoming_sample_ids)
    batch.expires.FromDatetime(row.expires)
    return batch


def _named(task: str, batch_id: str) -> sa.ColumnElement[bool]:
    return (batches.c.task == task) & (batches.c.id == batch_id)


def _expiry(seconds: int) -> datetime:
    if not 0 <= seconds <= LONGEST_LEASE.total_seconds():
        raise InvalidInput(
            f"A lease may last up to {LONGEST_LEASE.total_seconds():,.0f} seconds, not {seconds:,}."
        )
    return now() + (timedelta(seconds=seconds) or USUAL_LEASE)
