"""Keeping one source's detector in use."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from tqdm import tqdm

from huntaway.detector import Detector
from huntaway.errors import InvalidInput, Unavailable
from huntaway.v1 import release_pb2 as pb
from huntaway.v1.release_pb2_grpc import ReleaseServiceStub
from huntaway_edge.link import Link
from huntaway_edge.metrics import Metrics
from huntaway_edge.releases.cache import ReleaseCache
from huntaway_edge.retries import Retries

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS, _POLL_SECONDS = 5, 0.1
# A trainer that has not answered by now is treated as away, and so is one that gets no frames for this long.
_ANSWER_SECONDS, _STALLED_SECONDS = 15, 60
_DOING = {
    pb.PHASE_COLLECTING: "sending frames",
    pb.PHASE_QUEUED: "waiting for the trainer",
    pb.PHASE_BOXING: "boxing its frames",
    pb.PHASE_FITTING: "fitting its detector",
}


@dataclass(frozen=True)
class Loaded:
    release: pb.Detector
    detector: Detector


class DetectorFollower:
    def __init__(
        self, request: pb.WatchDetectorRequest, cache: ReleaseCache[pb.Detector], metrics: Metrics
    ) -> None:
        """Starts with the detector in the cache, if that was taught for these names and this footage."""
        self._request, self._name, self._cache = request, request.source, cache
        self._refusals = metrics.releases_refused.labels(request.task)
        self.loaded: Loaded | None = None
        # The trainer's last word, and whether the link to it has failed since.
        self.state: pb.DetectorState | None = None
        self._away, self._heard = False, time.monotonic()
        self._announced: pb.Detector | None = None
        try:
            if (release := cache.current()) and self._suits(release):
                self._use(release)
        except (InvalidInput, OSError) as error:
            self._refusals.inc()
            log.warning("The stored detector of %s cannot be used. %s", self._name, error)

    def follow(self, link: Link, stop: threading.Event, on_change: Callable[[], None]) -> None:
        retries = Retries(f"The detector of {self._name}", stop, _LONGEST_WAIT_SECONDS)

        def watch() -> None:
            with link.channel(lambda server: server.trainer) as channel:
                trainer = ReleaseServiceStub(channel)
                for news in trainer.WatchDetector(self._request):
                    if news.detector != self._announced:
                        self._adopt(news.detector if self._suits(news.detector) else None, trainer)
                        self._announced = news.detector
                        on_change()
                    self._hear(news.state)
                    retries.succeeded()
            raise Unavailable("The trainer has stopped.")

        def failed(_: Exception) -> None:
            if not self._away:
                self._away, self._heard = True, time.monotonic()

        retries.run(watch, failed)

    def wait_for_answer(self, stop: threading.Event) -> bool:
        """False if the trainer is away."""
        deadline = time.monotonic() + _ANSWER_SECONDS
        while self.state is None and not self._away and time.monotonic() < deadline:
            if stop.wait(_POLL_SECONDS):
                break
        return self.state is not None

    def wait_until_taught(self, stop: threading.Event) -> None:
        """Until the trainer has done what it can, or it is clear that it will not soon."""
        began, phase = time.monotonic(), None
        with tqdm(disable=None, leave=False, bar_format="{desc}: {n}/{total_fmt} |{bar}| {elapsed}") as bar:
            while (state := self.state) and state.phase != pb.PHASE_SETTLED and not stop.wait(_POLL_SECONDS):
                idle = self._away or state.phase == pb.PHASE_COLLECTING
                if idle and time.monotonic() > max(began, self._heard) + _STALLED_SECONDS:
                    log.warning("%s waits no longer, as the server is away or gets no frames.", self._name)
                    return
                if state.phase != phase:
                    phase, doing = state.phase, f"{self._name}: {_DOING.get(state.phase, 'waiting')}"
                    if bar.disable:
                        log.info("%s.", doing)
                    bar.set_description_str(doing)
                bar.total, bar.n = state.total or None, state.done
                bar.refresh()

    def _hear(self, state: pb.DetectorState) -> None:
        if state.note and state.note != (self.state and self.state.note):
            log.warning("%s: %s", self._name, state.note)
        self.state, self._away, self._heard = state, False, time.monotonic()

    def _suits(self, release: pb.Detector) -> bool:
        return (release.find, release.footage) == (self._request.find, self._request.footage)

    def _adopt(self, release: pb.Detector | None, trainer: ReleaseServiceStub) -> None:
        if release is None:
            self.loaded = None
        elif self.loaded is None or release != self.loaded.release:
            try:
                asked = pb.FetchFileRequest(
                    task=self._request.task, source_id=release.source_id, release=release.number
                )
                self._cache.download(release, trainer, asked)
                self._use(release)
            except InvalidInput as error:
                self._refusals.inc()
                log.warning("Detector %d of %s is refused. %s", release.number, self._name, error)
        self._cache.keep(self.loaded.release if self.loaded else None)

    def _use(self, release: pb.Detector) -> None:
        self.loaded = Loaded(release, Detector(self._cache.path(release.model).read_bytes()))
        log.info("%s uses detector %d.", self._name, release.number)
