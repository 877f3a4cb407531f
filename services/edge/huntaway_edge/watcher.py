"""The edge's main loop, for one source: frames, tracks, sightings."""

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from huntaway.errors import InvalidInput
from huntaway.folder_walk import some_of
from huntaway.v1 import ingest_pb2
from huntaway_edge.detectors.teaching import TaughtObjects, Teaching
from huntaway_edge.outputs.preview import Preview, fresh_picture
from huntaway_edge.outputs.track_file import TrackFile
from huntaway_edge.releases.follower import Follower
from huntaway_edge.reporter import Reporter
from huntaway_edge.retries import Retries
from huntaway_edge.sources.catalogue import Source
from huntaway_edge.sources.folder import Folder
from huntaway_edge.sources.footage import Footage
from huntaway_edge.sources.sent import SentPictures
from huntaway_edge.sources.video_file import VideoFile
from huntaway_edge.status import Status
from huntaway_edge.stills.bursts import Burst, Bursts
from huntaway_edge.stills.search import Find, Search
from huntaway_edge.view import View
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.cascade import Cascade
from huntaway_edge.vision.cascade_objects import CascadeObjects
from huntaway_edge.vision.fixed_region import FixedRegion
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.moving_objects import MovingObjects
from huntaway_edge.vision.routes import Layout
from huntaway_edge.vision.tracks import Finder, Routed
from huntaway_edge.vision.zones import Polygon, Zones

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 15
# A watched folder waits this long for the rest of a burst.
_BURST_PAUSE_SECONDS = 5


@dataclass(frozen=True, eq=False)
class Watcher:
    source: Source
    follower: Follower
    reporter: Reporter
    status: Status
    preview: Preview | None
    stop: threading.Event  # this source's own, unless it is a file that the edge began with
    turns: threading.Semaphore  # shared by all watchers
    teaching: Teaching | None = None  # if the source has `find`
    track_file: TrackFile | None = None
    view: View = field(default_factory=View)

    def read_once(self) -> None:
        """Read a file or a folder to its end."""
        try:
            self._read(watching=False)
        except InvalidInput as error:
            log.warning("%s", error)
            self.status.finish(str(error))
        else:
            if not self.stop.is_set():
                self.status.finish()

    def watch(self) -> None:
        """Read a camera or a folder until it is stopped, whatever goes wrong meanwhile."""
        retries = Retries(self.source.name, self.stop, _LONGEST_WAIT_SECONDS)
        self.status.listeners.append(lambda up: retries.succeeded() if up else None)

        def read() -> None:
            while not self.stop.is_set():
                self._read(watching=True)

        retries.run(read, lambda error: self.status.down(str(error)))
        self.status.down("The edge has stopped.")

    def report(self) -> ingest_pb2.SourceReport:
        return self.status.report(self.follower.release, self.teaching.number if self.teaching else 0)

    def picture(self, masks: Sequence[Polygon]) -> bytes:
        self.reporter.viewed()
        return fresh_picture(self.view, masks)

    def close(self) -> None:
        """Call once it has stopped reading."""
        self.status.close()
        if self.teaching:
            self.teaching.close()
        if self.preview:
            self.preview.close()

    def _read(self, watching: bool) -> None:
        if isinstance(self.source.pictures, Folder):
            self._read_folder(self.source.pictures, watching)
        elif self.source.settings.triggered:
            self._keep_newest(self.source.pictures)
        else:
            self._prepare()
            self._read_frames(self.source.pictures)

    def _keep_newest(self, footage: Footage) -> None:
        """It is looked at only when a trigger asks."""
        if isinstance(footage, SentPictures):
            self.status.up()
        for frame in footage.frames(self.stop, self.status.dropped):
            with self.status.looking(frame.read_at), self.view.lock:
                self._show(frame, {})
                self.view.changed.notify_all()
        if isinstance(footage, SentPictures):
            self.status.up()

    def _prepare(self) -> None:
        if self.teaching:
            self.teaching.prepare(self.stop)

    def _read_folder(self, folder: Folder, watching: bool) -> None:
        search = Search(self.source.settings, self.teaching)
        bursts, unreported, arrived = Bursts(search), list[str](), 0.0

        def report(finished: Iterable[Burst]) -> None:
            for burst in finished:
                if not (labels := self.reporter.burst(burst, search)):
                    unreported.extend(shot.image.path for shot in burst.shots)
                with self.view.lock:
                    self._show(*_pictured(burst, labels))
                for shot in burst.shots:
                    folder.done(shot.image)

        folder.start_again()
        while True:
            self._prepare()
            for file in folder.new_files(self.stop, watching):
                if isinstance(file, VideoFile):
                    try:
                        self._read_frames(file)
                    except InvalidInput as error:
                        log.warning("%s", error)
                else:
                    with self.status.looking(time.monotonic()):
                        report(bursts.add(file, self.follower.inspects_whole_images))
                    arrived = time.monotonic()
            self.status.up()
            over = not watching or self.stop.is_set()
            if over or not bursts.expecting or time.monotonic() - arrived > _BURST_PAUSE_SECONDS:
                report(bursts.flush())
            if unreported:
                log.info("%s: found nothing in %s.", self.source.name, some_of(unreported))
                unreported.clear()
            if over:
                return

    def _read_frames(self, footage: Footage) -> None:
        path = footage.path if isinstance(footage, VideoFile) else None
        later = footage.opening(self.stop) if isinstance(footage, VideoFile) else iter(())
        identity = self.source.identity(footage.identity, path)
        report = functools.partial(self.reporter.update, footage=identity, path=path)
        finder: Finder | None = None
        size = None

        def pause() -> float:
            return finder.pause if isinstance(finder, CascadeObjects) else 0

        if isinstance(footage, VideoFile):
            frames = footage.frames(self.stop, self.status.dropped, pause)
        else:
            frames = footage.frames(self.stop, self.status.dropped)
        with self.reporter.reading(identity, path) as reading, contextlib.ExitStack() as ending:
            ending.callback(report, [])
            for frame in frames:
                with self.status.looking(frame.read_at), self.view.lock:
                    # A fixed region gives a state, which must not outlast the release that saw it so.
                    outdated = self.source.settings.region and self.reporter.answer_outdated()
                    if finder is None or frame.size != size or outdated:
                        finder, size = self._finder(frame, later if finder is None else ()), frame.size
                    # A detector spends its time outside Python, where it can have a core of its own.
                    with contextlib.nullcontext() if self.teaching and self.teaching.loaded else self.turns:
                        tracks = finder.update(frame)
                    report(tracks)
                    reading.reach(frame.time, frame.seconds)
                    if self.track_file:
                        self.track_file.add(frame, tracks)
                    self._show(frame, self.reporter.labels())

    def _show(self, frame: Frame, labels: Mapping[Box, str]) -> None:
        self.view.frame, self.view.labels = frame, labels
        if self.preview:
            self.preview.show(frame, labels)

    def _finder(self, first: Frame, later: Iterable[Frame]) -> Finder:
        finder, settings = self._unrouted_finder(first, later), self.source.settings
        if settings.zones or settings.lines:
            return Routed(finder, Layout(settings.zones, settings.lines, first.size))
        return finder

    def _unrouted_finder(self, first: Frame, later: Iterable[Frame]) -> Finder:
        settings = self.source.settings
        # What crosses a line may come from anywhere.
        zones = Zones([] if settings.lines else list(settings.zones.values()), settings.masks)
        if self.teaching:
            return TaughtObjects(first, self.teaching, zones, later)
        if settings.region:
            return FixedRegion(first, settings.region, zones)
        if settings.cascade:
            return CascadeObjects(
                first, Cascade(settings.cascade), zones, settings.min_size, settings.cascade_votes
            )
        return MovingObjects(first, zones, settings.min_size, later)


def _pictured(burst: Burst, labels: Mapping[Find, str]) -> tuple[Frame, dict[Box, str]]:
    """Its best still, with the boxes in that."""
    best = next((find.image for find in labels), burst.shots[0].image)
    frame = Frame.of(best.crop.pixels, 0)
    return frame, {
        find.box.scaled(frame.size[0] / find.size[0]): label for find, label in labels.items() if find.box
    }
