import os
import random

import pytest

from huntaway.errors import InvalidInput, NotFound, Unavailable
from huntaway.home import Home
from huntaway.store.files.blobs import FolderBlobs, digest_of
from huntaway.store.store import Store


def test_a_blob_comes_back_as_it_went_in_until_it_is_deleted(blobs):
    # The largest is past the size at which the client would upload in parts, and SeaweedFS splits files.
    for data in (b"\0", random.randbytes(10_000), random.randbytes(6 * 2**20)):
        assert blobs.put(data) == blobs.put(data) == digest_of(data)
        assert blobs.has(digest_of(data))
        assert blobs.get(digest_of(data)) == data
        for _ in range(2):
            blobs.delete(digest_of(data))
        assert not blobs.has(digest_of(data))
        with pytest.raises(NotFound, match=digest_of(data)):
            blobs.get(digest_of(data))


def test_many_go_at_once(blobs):
    files = {digest_of(data): data for data in (b"%d" % number for number in range(40))}
    blobs.put(b"7")
    blobs.put_all(files)
    gone = list(files)[:10]
    blobs.delete_all(gone)
    assert blobs.get_all(files) == {digest: files[digest] for digest in files if digest not in gone}


def test_prefixes_keep_two_stores_apart_in_one_bucket(minio, opened):
    variables = minio.fresh()
    one, other = (
        opened(variables | {"HUNTAWAY_BLOBS": f"{variables['HUNTAWAY_BLOBS']}/{prefix}"}).blobs
        for prefix in ("one", "two/deep/")
    )
    assert not one.has(other.put(b"picture"))
    assert other.has(digest_of(b"picture"))


@pytest.mark.parametrize("kind", ["minio", "seaweed"])
def test_a_wrong_key_is_refused_and_not_repeated(kind, variables, opened):
    with pytest.raises(Unavailable, match="refuses") as caught:
        opened(variables(files=kind) | {"AWS_SECRET_ACCESS_KEY": "hunter2"})
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({"HUNTAWAY_DATABASE": "postgresql://a:hunter2@127.0.0.1/b"}, "HUNTAWAY_BLOBS is not"),
        ({"HUNTAWAY_DATABASE": "mysql://a:hunter2@127.0.0.1/b", "HUNTAWAY_BLOBS": "x"}, "not postgresql"),
        ({"HUNTAWAY_DATABASE": "postgresql://a:p@hunter2@127.0.0.1/b", "HUNTAWAY_BLOBS": "x"}, "PGPASSWORD"),
        ({"HUNTAWAY_BLOBS": "s3://bucket"}, "neither"),
        ({"HUNTAWAY_BLOBS": "http://a:hunter2@127.0.0.1/bucket"}, "AWS_"),
        ({"HUNTAWAY_BLOBS": "http://127.0.0.1/bucket"}, "AWS_ACCESS_KEY_ID"),
    ],
)
def test_a_mistaken_setting_is_named(environment, cause, tmp_path):
    with pytest.raises(InvalidInput, match=cause) as caught:
        Store.open(Home(tmp_path), environment)
    assert "hunter2" not in str(caught.value)


def test_a_full_disk_refuses_new_files_and_serves_the_old(tmp_path):
    digest = FolderBlobs(tmp_path).put(b"old")
    full = FolderBlobs(tmp_path, reserve_bytes=2**62)
    with pytest.raises(Unavailable, match="is full"):
        full.put(b"new")
    assert full.get(full.put(b"old")) == b"old"
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [digest]


def test_what_a_crash_left_half_written_is_cleared_but_not_a_write_under_way(tmp_path):
    FolderBlobs(tmp_path).put(b"whole")
    old, new = (tmp_path / "partial" / f".partial-{name}" for name in "ab")
    for path in (old, new):
        path.write_bytes(b"half")
    os.utime(old, (0, 0))
    FolderBlobs(tmp_path)
    assert (old.exists(), new.exists()) == (False, True)
