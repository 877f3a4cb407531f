"""One line of JSON for each final sighting."""

import json
import os
import threading

from huntaway_edge.metrics import Metrics
from huntaway_edge.outputs.output import Outbox, Output
from huntaway_edge.sightings import Sighting


class Lines(Output):
    def __init__(self, descriptor: int, patient: bool, stop: threading.Event, metrics: Metrics) -> None:
        """Sets `stop` if the reader leaves, as `head` does."""
        self._descriptor = descriptor
        self._stop = stop
        self._dropped = metrics.output_dropped.labels("lines")
        self._outbox = Outbox(self._write, self._dropped, patient)

    def send(self, sighting: Sighting, final: bool) -> None:
        if final and not sighting.opinion.ignored:
            self._outbox.put(json.dumps(sighting.as_json()).encode() + b"\n")

    def close(self, hurry: threading.Event) -> None:
        self._outbox.drain(hurry.is_set)

    def _write(self, line: bytes) -> None:
        # Python's own buffer has a lock, and a thread blocked while holding it would keep the process alive.
        try:
            while line:
                line = line[os.write(self._descriptor, line) :]
        except BrokenPipeError:
            self._stop.set()
        except OSError:
            self._dropped.inc()
