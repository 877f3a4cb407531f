"""The store's backbones as files on this machine, which is how LiteRT takes them."""

import contextlib
import os
import time
from pathlib import Path

from huntaway.files import write_durably
from huntaway.home import cache_folder
from huntaway.store.models import deep_trainings, releases, shared_backbones
from huntaway.store.store import Store

SECONDS_BETWEEN_PRUNINGS = 300
# Other stores' trainers may share the cache. They touch their files far more often than this.
_UNUSED_SECONDS = 3_600


def path_of(space: str) -> Path:
    return _folder() / f"{space}.tflite"


def file_of(store: Store, space: str) -> Path:
    if not (path := path_of(space)).exists():
        write_durably(path, store.blobs.get_intact(space))
    return path


def prune(store: Store) -> bool:
    """A worker's step: delete the files that no store has needed for a while."""
    with store.database.reading() as connection:
        needed = releases.kept_backbones(connection) | deep_trainings.files_in_use(connection)
        needed |= {each.space for each in shared_backbones.every(connection)}
    for path in _folder().glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if path.stem in needed:
                os.utime(path)
            elif path.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                path.unlink()
    return False


def _folder() -> Path:
    return cache_folder() / "spaces"
