"""What is generated from another file, or written to match it, is current."""

import importlib
import pkgutil
import subprocess

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import huntaway.store
from huntaway.errors import Conflict
from huntaway.store.database import metadata
from tests.support import ROOT


def test_the_generated_code_matches_the_protos(tmp_path):
    subprocess.run([ROOT / "scripts" / "generate", tmp_path], check=True)
    fresh, committed = (
        {
            path.name: path.read_bytes()
            for path in (root / "huntaway" / "v1").glob("*.*")
            if path.stem != "__init__"
        }
        for root in (tmp_path, ROOT / "src")
    )
    assert [name for name in fresh | committed if fresh.get(name) != committed.get(name)] == []


def test_the_migrations_build_the_tables_that_the_code_declares(store):
    for module in pkgutil.walk_packages(huntaway.store.__path__, "huntaway.store."):
        if ".migrations" not in module.name:
            importlib.import_module(module.name)
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused(store):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match="newer Huntaway"):
        store.database.migrate()
