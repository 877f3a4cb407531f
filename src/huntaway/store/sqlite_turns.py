"""Keeps SQLite's checkpoints and writes apart.

Before 3.51.3, a checkpoint that begins just as another connection starts the write-ahead log afresh can skip
a transaction, and so corrupt the file (sqlite.org/wal.html#walresetbug). A commit checkpoints after it has
given up SQLite's own write lock. So writers hold a second lock until their commit has returned. The only
other checkpoint is that of the last connection to close, which has the file to itself.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from huntaway.errors import Unavailable

_POLL_SECONDS = 0.002


@contextlib.contextmanager
def writers_turn(database: Path, seconds: float) -> Iterator[None]:
    # The lock is on the folder, as closing any descriptor of the file would drop SQLite's locks on it.
    folder, deadline = os.open(database.parent, os.O_RDONLY), time.monotonic() + seconds
    try:
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise Unavailable("The database is too busy. Try again.")
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        # Closing alone would leave it locked for as long as a forked child kept its copy.
        fcntl.flock(folder, fcntl.LOCK_UN)
        os.close(folder)
