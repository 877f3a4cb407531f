"""Sources that are named by their addresses lose the values in them. A deleted task keeps its last title."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

from huntaway.address_names import key_of, untagged
from huntaway.names import first_free
from huntaway.v1.ingest_pb2 import ReportEdgeRequest

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("deleted_as", sa.Text()))
    names = defaultdict(list)
    for edge, *rest in _run("SELECT edge_id, source_id, task, name FROM source_names ORDER BY source_id"):
        names[edge].append(rest)
    for edge, stored in _run("SELECT id, report FROM edges").all():
        report = ReportEdgeRequest.FromString(stored)
        # An upgraded edge numbers cameras of one name in the order of its config, which is its report's.
        places = {(each.task, each.name): place for place, each in enumerate(report.sources)}
        taken = {name for *_, name in names[edge]}
        for source, task, name in sorted(names[edge], key=lambda row: places.get((*row[1:],), len(places))):
            if (key := key_of(name)) != name:
                taken.add(shown := first_free(untagged(key), taken.__contains__))
                _rename(edge=edge, source=source, task=task, old=name, key=key, shown=shown)
        for each in report.sources:
            each.name = key_of(each.name)
        _run("UPDATE edges SET report = :report WHERE id = :id", id=edge, report=report.SerializeToString())


def _rename(**values: object) -> None:
    for statement in (
        "UPDATE source_names SET name = :shown WHERE edge_id = :edge AND task = :task AND name = :old",
        "INSERT INTO source_names VALUES (:edge, :task, :key, :source, true)",
        "UPDATE sources SET name = :shown WHERE id = :source AND name = :old",
        "UPDATE samples SET source = :shown WHERE task = :task AND source = :old AND source_id = :source",
    ):
        _run(statement, **values)


def _run(statement: str, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), values)
