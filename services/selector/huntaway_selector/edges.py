"""Edges' reports, and the budgets that answer them."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from huntaway.errors import HuntawayError
from huntaway.names import check_text
from huntaway.store.database import Database, now, upsert
from huntaway.store.fleet.edges import SILENCE_LIMIT, edges
from huntaway.store.pool import intake
from huntaway.v1.ingest_pb2 import ReportEdgeRequest
from huntaway_selector.gathering import outcomes

# Shared among the live edges. It is above what two cores can embed, so that a burst gets through at once.
SAMPLES_PER_MINUTE = 3_000
# In a large fleet each edge has this many, as long as the embedders keep up.
SAMPLES_PER_EDGE_MINUTE = 30
# Each time this many more camera samples wait to be embedded, the budgets halve.
_HALVING_BACKLOG = 500
# Ten halvings bring even 10,000 edges below what two cores can embed.
_RECENT_SAMPLES = 10 * _HALVING_BACKLOG


class Reports:
    """For one thread."""

    def __init__(self, database: Database, stale_seconds: float = 1) -> None:
        self._database, self._stale_seconds = database, stale_seconds
        self._budget, self._fresh_until = 0.0, 0.0

    def record(self, reports: Sequence[ReportEdgeRequest]) -> list[float | HuntawayError]:
        """For each, how many samples the edge may forward in a minute, or why its report was refused."""
        names = outcomes(lambda report: check_text("edge's name", report.edge), reports)
        rows = {
            name: {"name": name, "seen": now(), "report": report.SerializeToString()}
            for name, report in zip(names, reports, strict=True)
            if isinstance(name, str)
        }
        with self._database.writing() as connection:
            upsert(connection, edges, list(rows.values()))
        if time.monotonic() >= self._fresh_until:
            with self._database.reading() as connection:
                self._budget = budget(connection)
            self._fresh_until = time.monotonic() + self._stale_seconds
        return [self._budget if isinstance(name, str) else name for name in names]


def budget(connection: sa.Connection) -> float:
    """How many samples each edge may forward in a minute."""
    alive = connection.scalar(sa.select(sa.func.count()).where(edges.c.seen > now() - SILENCE_LIMIT)) or 1
    share = max(SAMPLES_PER_MINUTE / alive, SAMPLES_PER_EDGE_MINUTE)
    return share * 0.5 ** (intake.backlog(connection, _RECENT_SAMPLES) // _HALVING_BACKLOG)
