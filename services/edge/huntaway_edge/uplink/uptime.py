"""When each source was being watched, so that an outage never reads as "nothing passed"."""

import contextlib
import json
import os
import threading
from datetime import UTC, datetime
from pathlib import Path

from huntaway.files import write_durably
from huntaway.v1 import ingest_pb2
from huntaway_edge.identities import digest
from huntaway_edge.uplink.spool import Spool


class Uptime:
    """An edge that loses power cannot say so. So it keeps touching a file that lists what is up."""

    def __init__(self, edge: str, path: Path, spool: Spool) -> None:
        self._edge = edge
        self._path = path
        self._spool = spool
        self._lock = threading.Lock()
        self._up: set[tuple[str, str]] = set()
        with contextlib.suppress(FileNotFoundError, ValueError):
            last_alive = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            for task, source in json.loads(path.read_bytes()):
                self._spool_event(task, source, False, last_alive, of_this_run=False)
        self._save()

    def record(self, task: str, source: str, up: bool, time: datetime) -> None:
        with self._lock:
            self._spool_event(task, source, up, time)
            (self._up.add if up else self._up.discard)((task, source))
            self._save()

    def still_alive(self) -> None:
        with contextlib.suppress(OSError):
            # The file system's own clock is coarse, and could put this before the event just recorded.
            os.utime(self._path, (datetime.now(UTC).timestamp(),) * 2)

    def _spool_event(
        self, task: str, source: str, up: bool, time: datetime, of_this_run: bool = True
    ) -> None:
        event = ingest_pb2.SourceEvent(
            id=digest(self._edge, source, up, time), task=task, source=source, up=up
        )
        event.time.FromDatetime(time)
        self._spool.put(event, of_this_run=of_this_run)

    def _save(self) -> None:
        with contextlib.suppress(OSError):
            write_durably(self._path, json.dumps(sorted(self._up)).encode())
        self.still_alive()
