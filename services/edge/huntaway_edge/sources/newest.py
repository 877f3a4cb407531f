"""Reading a live source in a thread of its own, so that a slow moment costs frames and not delay."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from huntaway_edge.retries import start_thread
from huntaway_edge.vision.frames import Frame

_POLL_SECONDS = 0.1


def newest(frames: Iterator[Frame], stop: threading.Event, dropped: Callable[[], None]) -> Iterator[Frame]:
    """Always the latest of `frames`. Whatever they raise is raised here."""
    slot: queue.Queue[Frame] = queue.Queue(maxsize=1)
    abandoned = threading.Event()
    outcome: Future[None] = Future()

    def read() -> None:
        try:
            for frame in frames:
                if abandoned.is_set():
                    break
                with contextlib.suppress(queue.Empty):
                    slot.get_nowait()
                    dropped()
                slot.put(frame)
        except Exception as error:  # noqa: BLE001 (raised again below)
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    reader = start_thread("reader", read)
    try:
        while not stop.is_set():
            if outcome.done() and slot.empty():
                return outcome.result()
            with contextlib.suppress(queue.Empty):
                yield slot.get(timeout=_POLL_SECONDS)
    finally:
        abandoned.set()
        # Long enough to hang up politely, but not to wait for a frozen camera.
        reader.join(0.5)
    return None
