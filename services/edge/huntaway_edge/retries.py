"""Keeping a thread at work through failures. This is the edge's one broad catch."""

import logging
import random
import threading
import time
from collections.abc import Callable

from huntaway.errors import HuntawayError

log = logging.getLogger(__name__)

_FIRST_WAIT_SECONDS = 0.25
# Work that fails sooner than this after it began is flapping, so the wait goes on growing.
_STEADY_SECONDS = 10


class Retries:
    """Logs a problem once, however long it lasts, and once more when it is over."""

    def __init__(self, subject: str, stop: threading.Event, longest_wait: float) -> None:
        self._subject = subject
        self._stop = stop
        self._longest_wait = longest_wait
        self._problem: str | None = None

    def run(self, work: Callable[[], None], on_failure: Callable[[Exception], None] | None = None) -> None:
        """Call `work` until it returns, or the edge stops."""
        wait = _FIRST_WAIT_SECONDS
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                return work()
            except Exception as error:  # noqa: BLE001
                if self._stop.is_set():
                    return None
                self.complain(error)
                if on_failure:
                    on_failure(error)
            if time.monotonic() - began > _STEADY_SECONDS:
                wait = _FIRST_WAIT_SECONDS
            # The jitter keeps a fleet from returning to a restarted server all at once.
            self._stop.wait(wait * random.uniform(0.75, 1))
            wait = min(2 * wait, self._longest_wait)
        return None

    @property
    def failing(self) -> bool:
        return self._problem is not None

    def succeeded(self) -> None:
        if self.failing:
            self._problem = None
            log.info("%s: working again.", self._subject)

    def complain(self, error: Exception) -> None:
        if str(error) != self._problem:
            self._problem = str(error)
            foreseen = isinstance(error, HuntawayError | OSError)
            log.warning("%s: %s", self._subject, error, exc_info=None if foreseen else error)


def start_thread(name: str, work: Callable[[], None]) -> threading.Thread:
    """A daemon, so that one stuck on a dead connection cannot keep the process from ending."""
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread
