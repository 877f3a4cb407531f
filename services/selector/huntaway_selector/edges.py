"""Edges' reports, and the budgets that answer them."""

import sqlalchemy as sa

from huntaway.names import check_text
from huntaway.store.database import Database, now
from huntaway.store.embeddings import embeddings
from huntaway.store.fleet import SILENCE_LIMIT, edges
from huntaway.store.samples import samples
from huntaway.store.training import is_leader
from huntaway.v1.ingest_pb2 import ReportEdgeRequest

# Shared among the live edges. It is above what two cores can embed, so that a burst gets through at once.
SAMPLES_PER_MINUTE = 3_000
# Each time this many more camera samples wait to be embedded, the budgets halve.
_HALVING_BACKLOG = 500
_LEAST_PER_MINUTE = 2
# Looking further back would not lower a budget that has reached its floor.
_RECENT_SAMPLES = 10 * _HALVING_BACKLOG


def report(database: Database, request: ReportEdgeRequest) -> float:
    """Record the report. Returns how many samples the edge may forward in a minute."""
    name = check_text("edge's name", request.edge)
    with database.writing() as connection:
        connection.execute(edges.delete().where(edges.c.name == name))
        connection.execute(edges.insert().values(name=name, seen=now(), report=request.SerializeToString()))
    with database.reading() as connection:
        alive = connection.scalar(sa.select(sa.func.count()).where(edges.c.seen > now() - SILENCE_LIMIT)) or 1
        share = SAMPLES_PER_MINUTE / alive * 0.5 ** (_backlog(connection) // _HALVING_BACKLOG)
    return max(share, _LEAST_PER_MINUTE)


def _backlog(connection: sa.Connection) -> int:
    newest = connection.scalar(sa.select(sa.func.max(samples.c.id))) or 0
    query = sa.select(sa.func.count()).where(
        samples.c.id > newest - _RECENT_SAMPLES,
        samples.c.edge != "",
        is_leader,
        ~sa.exists().where(embeddings.c.sample_id == samples.c.id),
    )
    return connection.execute(query).scalar_one()
