"""Correcting the times of records for a clock that is wrong, or that was wrong when they were made."""

import contextlib
import logging
import sys
import time
from pathlib import Path

from huntaway.files import write_durably
from huntaway.v1 import ingest_pb2
from huntaway_edge.uplink.records import Record

log = logging.getLogger(__name__)

# A smaller error is left alone, as the link's delay could account for it.
_TOLERANCE_SECONDS = 2
# Nobody can set it, and it runs on while the machine sleeps.
_STEADY = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC


def steady() -> float:
    return time.clock_gettime(_STEADY)


def setting() -> float:
    """How this machine's clock is set: its time, less the steady time."""
    return time.time() - steady()


class Clock:
    def __init__(self, path: Path) -> None:
        """The file keeps the error for the next run, which may find the clock set otherwise."""
        self._path = path
        self._servers_setting: float | None = None
        self._earlier_error: float | None = None
        with contextlib.suppress(OSError, ValueError):
            self._earlier_error = float(path.read_text())
        self._saved = self._earlier_error

    @property
    def error(self) -> float:
        """Seconds ahead of the server."""
        return self._error_of(setting())

    def compare(self, servers_time: float, asked: float) -> None:
        """The server has just told its time, in answer to a call made at the steady time `asked`."""
        doubt = (steady() - asked) / 2
        measured = servers_time - (asked + doubt)
        believed = setting() if self._servers_setting is None else self._servers_setting
        self._servers_setting = (
            measured if abs(measured - believed) > _TOLERANCE_SECONDS + doubt else believed
        )
        error = self.error
        if self._saved is None or abs(error - self._saved) > _TOLERANCE_SECONDS:
            self._saved = error
            with contextlib.suppress(OSError):
                write_durably(self._path, str(error).encode())
            if error:
                log.warning(
                    "This machine's clock is %.0f seconds %s the server's. Uploaded times are corrected.",
                    abs(error),
                    "ahead of" if error > 0 else "behind",
                )

    def correct(self, record: Record, setting_then: float | None) -> None:
        """`setting_then` is None if the record's time is from an earlier run."""
        timed = record.origin if isinstance(record, ingest_pb2.NewSample) else record
        # A file's time is that of its recording, by another clock.
        recorded = getattr(timed, "path", "") or getattr(timed, "footage", "")
        if self._servers_setting is None or recorded or not timed.HasField("time"):
            return
        then = self._earlier_error if setting_then is None else self._error_of(setting_then)
        nanoseconds, latest = (
            timed.time.ToNanoseconds(),
            self._servers_setting + steady() + _TOLERANCE_SECONDS,
        )
        # An error that would put it in the future cannot be the one that it was made with.
        possible = (
            each for each in (then, self.error) if each is not None and nanoseconds / 1e9 - each <= latest
        )
        timed.time.FromNanoseconds(nanoseconds - round(next(possible, 0) * 1e9))

    def _error_of(self, own_setting: float) -> float:
        error = 0 if self._servers_setting is None else own_setting - self._servers_setting
        return error if abs(error) > _TOLERANCE_SECONDS else 0
