import importlib
import pkgutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import huntaway.store
from huntaway.errors import Conflict, HuntawayError
from huntaway.store import work_leases
from huntaway.store.database import clock, metadata, now
from huntaway.store.labelling import tasks
from tests.support import eventually


def test_the_schema_is_the_declared_one(database):
    for module in pkgutil.walk_packages(huntaway.store.__path__, "huntaway.store."):
        if ".migrations" not in module.name:
            importlib.import_module(module.name)
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_writers_take_turns_across_replicas(store, replica):
    def count_up(database):
        for _ in range(10):
            with database.writing() as connection:
                seen = tasks.get(connection, "default").revision
                connection.execute(tasks.tasks.update().values(revision=seen + 1))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count_up, [store.database, replica.database] * 2))
    with store.database.reading() as connection:
        assert tasks.get(connection, "default").revision == 40


def test_a_reader_keeps_its_view_and_holds_up_no_writer(store, replica):
    with store.database.reading() as view:
        before = tasks.every(view)
        with replica.database.writing() as connection:
            tasks.create(connection, "later")
        assert tasks.every(view) == before
    with store.database.reading() as view:
        assert len(tasks.every(view)) == 2


def test_a_transaction_that_fails_leaves_nothing(database):
    with pytest.raises(KeyError), database.writing() as connection:
        tasks.create(connection, "half")
        raise KeyError
    with database.writing() as connection:
        assert len(tasks.every(connection)) == 1


def test_times_are_utc_whatever_the_servers_zone(database):
    before = now()
    with database.writing() as connection:
        tasks.create(connection, "new")
        assert before <= tasks.get(connection, "new").created <= now()
        assert abs(clock(connection) - now()) < timedelta(minutes=20)


def test_a_nul_in_a_name_is_the_callers_mistake(database):
    with pytest.raises(HuntawayError, match=r"no task|NUL"), database.reading() as connection:
        tasks.get(connection, "a\0b")


def test_a_lease_has_one_holder_until_it_is_released(store, replica):
    with store.database.writing() as connection:
        assert work_leases.take(connection, "fit", "a", 600)
    with replica.database.writing() as connection:
        assert not work_leases.take(connection, "fit", "b", 600)
        assert work_leases.take_some(connection, ["fit", "x", "y"], "b", 600) == ["x", "y"]
        work_leases.release(connection, "fit", "b")
        work_leases.check(connection, "fit", "a")
        assert work_leases.take(connection, "fit", "a", 600)
        work_leases.release(connection, "fit", "a")
        assert work_leases.take(connection, "fit", "b", 600)


def test_a_lease_that_is_not_renewed_ends(database):
    def holder():
        with database.reading() as connection:
            return work_leases.holder_of(connection, "fit")

    with database.writing() as connection:
        work_leases.take(connection, "fit", "a", 0.05)
    eventually(lambda: holder() is None)
    with database.writing() as connection:
        assert work_leases.take(connection, "fit", "b", 600)
        with pytest.raises(Conflict, match="has ended"):
            work_leases.check(connection, "fit", "a")
        assert connection.scalar(sa.select(sa.func.count()).select_from(work_leases.work_leases)) == 1
