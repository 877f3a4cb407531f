"""People before cameras. A person is waiting for a batch, and an edge has a spool."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# However busy a team is, other work waits no longer than this for each of its turns.
LONGEST_WAIT_SECONDS = 0.3


class Priority:
    """Threads share one interpreter and one turn at writing, so ingest would slow a lease."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._people = 0
        self._kept_until = 0.0

    @contextlib.contextmanager
    def taken(self, keep_seconds: float = 0) -> Iterator[None]:
        """While the block lasts, and for `keep_seconds` more."""
        with self._changed:
            self._people += 1
        try:
            yield
        finally:
            with self._changed:
                self._people -= 1
                self._kept_until = time.monotonic() + keep_seconds
                self._changed.notify_all()

    def yielding(self, work: Callable[P, T]) -> Callable[P, T]:
        def after_people(*arguments: P.args, **keywords: P.kwargs) -> T:
            deadline = time.monotonic() + LONGEST_WAIT_SECONDS
            with self._changed:
                while (seconds := self._free_at(deadline) - time.monotonic()) > 0:
                    self._changed.wait(seconds)
            return work(*arguments, **keywords)

        return after_people

    def _free_at(self, deadline: float) -> float:
        return deadline if self._people else min(self._kept_until, deadline)
