import contextlib

import pytest

from huntaway.errors import Unavailable
from huntaway.store import database as module
from huntaway.store.database import Database


def test_nobody_writes_until_a_commit_and_its_checkpoint_have_ended(tmp_path, monkeypatch):
    """SQLite's own lock is free during that checkpoint, and a write then can corrupt the file."""
    monkeypatch.setattr(module, "_BUSY_SECONDS", 0.05)
    first, second = Database(tmp_path / "a.db"), Database(tmp_path / "a.db")
    tried = []

    def commit(connection):
        connection.commit()
        with pytest.raises(Unavailable, match="too busy"), second.writing():
            pass
        tried.append(True)

    with contextlib.closing(first), contextlib.closing(second):
        with first.writing() as connection:
            connection.exec_driver_sql("CREATE TABLE t (x)")
            monkeypatch.setattr(connection.dialect, "do_commit", commit)
        with second.writing() as connection:
            connection.exec_driver_sql("INSERT INTO t VALUES (1)")
    assert tried == [True]
