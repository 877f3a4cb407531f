"""Uploads and sweeps of one file, interleaved in each way that they can be."""

from datetime import timedelta

import pytest

from huntaway.errors import Unavailable
from huntaway.store.database import now
from huntaway.store.files import garbage
from huntaway.store.files.blobs import digest_of
from huntaway.store.models import releases
from huntaway.v1.release_pb2 import Release
from huntaway_selector import erasure
from tests.store.pools import add, column, picture, sweep


@pytest.fixture
def discarded(store):
    """A picture whose only sample has been erased, and whose file is not yet swept."""
    image = picture()
    erasure.erase(store, "", add(store, image=image))
    return image


def test_a_discarded_file_goes_unless_a_sample_or_a_release_shares_it(store, discarded):
    shared, head = picture(), store.blobs.put(b"head")
    erasure.erase(store, "", add(store, 2, image=shared)[:1])
    with store.database.writing() as connection:
        releases.publish(
            connection, Release(task="default", head={"sha256": head}, backbone={"sha256": head})
        )
        garbage.discard(connection, [head])
    sweep(store)
    assert store.blobs.get_all([digest_of(discarded), digest_of(shared), head]).keys() == {
        digest_of(shared),
        head,
    }


def test_an_upload_before_the_sweep_keeps_the_file(store, replica, discarded):
    add(replica, image=discarded)
    sweep(store)
    assert store.blobs.has(digest_of(discarded))


def test_a_sweep_between_an_uploads_file_and_its_record_is_made_good(store, replica, discarded, monkeypatch):
    def put_and_then_sweep(files):
        monkeypatch.undo()
        replica.blobs.put_all(files)
        sweep(store)
        assert not store.blobs.has(digest_of(discarded))

    monkeypatch.setattr(replica.blobs, "put_all", put_and_then_sweep)
    add(replica, image=discarded)
    assert store.blobs.has(digest_of(discarded))


def test_an_upload_in_the_middle_of_a_sweep_has_to_try_again(store, replica, discarded, monkeypatch):
    def upload_and_then_delete(digests):
        with pytest.raises(Unavailable, match="being deleted"):
            add(replica, image=discarded)
        replica.blobs.delete_all(digests)

    monkeypatch.setattr(store.blobs, "delete_all", upload_and_then_delete)
    sweep(store)
    assert column(store) == []
    add(replica, image=discarded)
    assert store.blobs.has(digest_of(discarded))


def test_a_sweep_that_is_cut_short_is_taken_over(store, replica, discarded, monkeypatch):
    def fail(_):
        raise Unavailable("away")

    monkeypatch.setattr(store.blobs, "delete_all", fail)
    with pytest.raises(Unavailable):
        sweep(store)
    with store.database.writing() as connection:
        connection.execute(garbage.discarded_blobs.update().values(claimed=now() - timedelta(minutes=10)))
    sweep(replica)
    assert not store.blobs.has(digest_of(discarded))
