"""The parts that an edge with a server has, and a dry run does not."""

import functools
import threading
from collections.abc import Callable, Collection, Iterable

from huntaway.v1 import ingest_pb2
from huntaway_edge.detectors.follower import DetectorFollower
from huntaway_edge.link import Link
from huntaway_edge.metrics import Metrics
from huntaway_edge.releases.follower import Follower
from huntaway_edge.retries import start_thread
from huntaway_edge.state import State
from huntaway_edge.uplink.budget import Budget
from huntaway_edge.uplink.clock import Clock
from huntaway_edge.uplink.forwarding import Forwarder
from huntaway_edge.uplink.spool import Spool
from huntaway_edge.uplink.uploader import Uploader
from huntaway_edge.uplink.uptime import Uptime

# How long an edge that is stopping goes on delivering. The rest waits in the spool.
_PARTING_SECONDS = 1.5
_UPKEEP_SECONDS = 5


class Uplink:
    def __init__(
        self,
        link: Link,
        state: State,
        spool_bytes: int,
        reports: Callable[[], list[ingest_pb2.SourceReport]],
        metrics: Metrics,
    ) -> None:
        self.spool = Spool(state.spool, spool_bytes, metrics)
        self.uptime = Uptime(state.name, state.uptime, self.spool)
        self._link = link
        self._metrics = metrics
        self._budget = Budget()
        self._uploader = Uploader(
            state.name, self.spool, self._budget, Clock(state.clock_error), reports, metrics
        )
        self.report_soon = self._uploader.report_soon
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []

    def forwarder(self) -> Forwarder:
        return Forwarder(self.spool, self._budget, self._metrics)

    def start(self, followers: Iterable[Follower]) -> None:
        self._delivery = start_thread("uploader", lambda: self._uploader.run(self._link, self._closed))
        self._threads = [self._delivery, start_thread("upkeep", self._upkeep)]
        for follower in followers:
            self.follow(follower)

    def follow(self, follower: Follower | DetectorFollower) -> None:
        follow = functools.partial(follower.follow, self._link, self._closed, self.report_soon)
        self._threads.append(start_thread("releases", follow))

    def deliver_all(self, tasks: Collection[str], stop: threading.Event) -> None:
        """Wait until the spool is empty, or `stop` is set. Raises if the server will not take it."""
        self._uploader.finish()
        while self._delivery.is_alive() and not stop.is_set() and not self._uploader.refusal:
            self._delivery.join(0.1)
        if not stop.is_set():
            for refusal in (self._uploader.refusal, *map(self._uploader.unknown_tasks.get, tasks)):
                if refusal:
                    raise refusal

    def close(self) -> None:
        self._uploader.finish()
        self._delivery.join(_PARTING_SECONDS)
        self._closed.set()
        self._link.hang_up()
        for thread in self._threads:
            thread.join(0.5)
        self.spool.save()

    def _upkeep(self) -> None:
        while not self._closed.wait(_UPKEEP_SECONDS):
            self.spool.save()
            self.uptime.still_alive()
