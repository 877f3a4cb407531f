import io
from datetime import timedelta

import pytest

from huntaway.errors import Conflict
from huntaway.store import work_leases
from huntaway.store.backup import backups
from huntaway.store.database import now
from huntaway.store.files import orphans
from huntaway.store.files.blobs import digest_of
from huntaway.store.labelling import tasks
from huntaway.store.pool.samples import samples
from tests.store.pools import add, column, picture, sweep


def begun(store, hours_ago=1):
    with store.database.writing() as connection:
        if not tasks.every(connection):
            tasks.create(connection, "default")
        connection.execute(tasks.tasks.update().values(created=now() - timedelta(hours=hours_ago)))
    return store


def collect(store, least_age=timedelta(hours=-1)):
    """By default no file is too young, whatever the clock of its store says."""
    collector = orphans.Collector(store.database, store.blobs, [0])
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(orphans, "LEAST_AGE", least_age)
        while collector.step():
            pass
    sweep(store)


@pytest.mark.parametrize("kinds", [("sqlite", "folder"), ("postgres", "seaweed")], ids="-".join)
def test_a_file_that_no_record_names_goes_once_it_is_old(kinds, variables, opened):
    store = begun(opened(variables(*kinds)))
    add(store)
    add(store, 10)
    orphan = store.blobs.put(b"its record never came")
    store.blobs.write({f"{orphan[:2]}/notes.txt": b"not ours"})
    collect(store, orphans.LEAST_AGE)
    assert store.blobs.has(orphan)
    collect(store)
    assert not store.blobs.has(orphan)
    assert "notes.txt" in store.blobs.listing(orphan[:2])
    assert len(store.blobs.get_all(column(store, samples.c.image))) == 11


@pytest.mark.parametrize(
    ("environment", "count"), [("postgres", 1), ("sqlite", 10)], indirect=["environment"]
)
def test_a_file_whose_record_is_still_to_commit_is_kept(store, replica, count, monkeypatch):
    def put_and_then_collect(files):
        monkeypatch.undo()
        store.blobs.put_all(files)
        collect(begun(replica))

    monkeypatch.setattr(store.blobs, "put_all", put_and_then_collect)
    add(store, count)
    sweep(store)
    assert len(store.blobs.get_all(column(store, samples.c.image))) == count


def test_another_databases_files_are_left_alone(opened, tmp_path, caplog):
    shared = {"HUNTAWAY_BLOBS": f"file://{tmp_path}/blobs"}
    first, second = (begun(opened(shared, name)) for name in ("first", "second"))
    add(first, image=(image := picture()))
    collect(begun(second, hours_ago=-1))  # it came after the file, and the first has not signed yet
    assert first.blobs.has(digest_of(image))
    assert "delete databases/" not in caplog.text
    collect(first)
    collect(begun(second))
    assert first.blobs.has(digest_of(image))
    assert f"delete databases/{column(first, orphans.database_name.c.name)[0]} there" in caplog.text


def test_a_restores_files_are_no_orphans(opened):
    old, new, backup = begun(opened({}, "old")), begun(opened({}, "new")), io.BytesIO()
    add(old, 3)
    backups.write(old, backup, None, lambda _: None)

    def lapse(_):
        with new.database.writing() as connection:
            connection.execute(work_leases.work_leases.delete())
        collect(new)

    with pytest.raises(Conflict, match="held up"):
        backups.restore(new, io.BytesIO(backup.getvalue()), lapse)
    backups.restore(new, io.BytesIO(backup.getvalue()), lambda _: collect(new))
    sweep(new)
    assert len(new.blobs.get_all(column(new, samples.c.image))) == 3
