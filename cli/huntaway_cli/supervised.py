"""Keeps a service from outliving the `up` that started it, even if `up` is killed outright."""

import os
import signal
import threading

VARIABLE = "HUNTAWAY_SUPERVISED"


def stop_with_supervisor() -> None:
    """Under `up`, standard input is a pipe that closes when `up` ends."""
    if os.environ.pop(VARIABLE, None):
        threading.Thread(target=_wait, name="supervised", daemon=True).start()


def _wait() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
