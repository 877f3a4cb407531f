"""Connections and transactions, and the schema's version."""

import contextlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from huntaway.errors import Conflict, Unavailable

T = TypeVar("T")

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# SQLite numbers rows by itself only in a column declared INTEGER, which there has 64 bits.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_BUSY_SECONDS = 30
_PARAMETERS_PER_QUERY = 5_000


class Time(sa.TypeDecorator[datetime]):
    """A moment, in UTC both in the database and in Python."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def chunks(values: Sequence[T]) -> Iterator[list[T]]:
    """Split the values of an IN clause, to stay within every database's limit on parameters."""
    remaining = iter(values)
    while chunk := list(islice(remaining, _PARAMETERS_PER_QUERY)):
        yield chunk


class Database:
    def __init__(self, url: sa.URL) -> None:
        self._engine = sa.create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1)
        sa.event.listen(self._engine, "connect", _configure_sqlite)

    def reading(self) -> contextlib.AbstractContextManager[sa.Connection]:
        """A consistent view, which blocks nobody."""
        return self._transaction("BEGIN")

    def writing(self) -> contextlib.AbstractContextManager[sa.Connection]:
        """A transaction that is on disk when the block ends."""
        # SQLite fails at once, without waiting, if a transaction that began by reading meets another writer.
        return self._transaction("BEGIN IMMEDIATE")

    def migrate(self) -> None:
        """Bring the schema up to date."""
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option(
            "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
        )
        with self.writing() as connection:
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise Conflict(
                    f"A newer Huntaway wrote this database. Upgrade to open it. ({error})"
                ) from None

    def close(self) -> None:
        self._engine.dispose()

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.OperationalError as error:
            raise Unavailable(f"The database cannot be used: {error.orig}.") from error


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # `Database` begins its transactions itself
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
