"""Putting an edge together, and running it until its files end or it is told to stop."""

import contextlib
import functools
import importlib
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import av
import cv2

from huntaway import machine
from huntaway.home import Home
from huntaway.metrics import exposed
from huntaway.v1 import ingest_pb2
from huntaway.v1.release_pb2 import Release
from huntaway_edge.detectors.teaching import Teaching
from huntaway_edge.link import Link
from huntaway_edge.metrics import Metrics
from huntaway_edge.outputs import URL_OUTPUTS
from huntaway_edge.outputs.lines import Lines
from huntaway_edge.outputs.output import Output, Sender
from huntaway_edge.outputs.preview import open_preview
from huntaway_edge.outputs.track_file import TrackFile
from huntaway_edge.releases.cache import ReleaseCache
from huntaway_edge.releases.follower import Follower
from huntaway_edge.reporter import Reporter
from huntaway_edge.retries import start_thread
from huntaway_edge.settings import Settings
from huntaway_edge.sources.catalogue import Source, open_sources
from huntaway_edge.sources.folder import Folder
from huntaway_edge.sources.simulated import Conveyor
from huntaway_edge.state import State, claim
from huntaway_edge.status import Status
from huntaway_edge.uplink.uplink import Uplink
from huntaway_edge.watcher import Watcher


def run(settings: Settings, home: Home, dry_run: bool, preview: Path | None, stop: threading.Event) -> None:
    # FFmpeg's messages quote URLs, passwords included.
    av.logging.set_level(None)
    # Each source has a thread. More threads within each would only add to the cost.
    cv2.setNumThreads(1)
    sources = open_sources(settings.sources)
    link = None if dry_run else Link(home, settings.join)
    with contextlib.ExitStack() as closing:
        # A dry run only reads the folder, for its last releases, so it may run beside the edge that owns it.
        state = (
            closing.enter_context(claim(home, settings.name)) if link else State.named(home, settings.name)
        )
        _Edge(settings, sources, state, link, preview, stop, closing).run()


class _Edge:
    def __init__(
        self,
        settings: Settings,
        sources: Sequence[Source],
        state: State,
        link: Link | None,
        preview: Path | None,
        stop: threading.Event,
        closing: contextlib.ExitStack,
    ) -> None:
        self._state = state
        self._stop = stop
        self._closing = closing
        self._metrics = metrics = Metrics()
        self._watchers: list[Watcher] = []
        # Finders make many short calls, and threads that all do so at once waste time passing the GIL.
        self._turns = threading.Semaphore(max(machine.cores() // 2, 1))
        tasks = {source.task for source in sources}
        self._followers = {
            task: Follower(task, state.name, ReleaseCache(state.releases(task), Release), metrics)
            for task in tasks
        }
        spool_bytes = int(settings.spool_megabytes * 2**20)
        self._uplink = Uplink(link, state, spool_bytes, self._reports, metrics) if link else None

        if settings.metrics:
            probes = {"/healthz": self._health}
            closing.enter_context(exposed(settings.metrics_host, settings.metrics, metrics.registry, probes))
        self._outputs: list[Output] = []
        self._add(Lines(sys.stdout.fileno(), not any(source.live for source in sources), stop, metrics))
        urls = {kind: url for kind in URL_OUTPUTS if (url := getattr(settings, kind))}
        sender = Sender(state.name, link is None, settings, metrics)
        for kind, url in urls.items():
            self._add(importlib.import_module(f"huntaway_edge.outputs.{kind}").open_output(url, sender))

        self._track_file = TrackFile(settings.tracks, sources) if settings.tracks else None
        if self._track_file:
            closing.callback(self._track_file.close)
        provisional = bool(urls or preview)
        for number, source in enumerate(sources, 1):
            several = preview and len(sources) > 1
            path = preview.with_stem(f"{preview.stem}-{number}") if preview and several else preview
            self._watchers.append(self._watcher(source, provisional, path))

    def run(self) -> None:
        """Each endless source has a thread. Files are read one after another, in this one."""
        if self._uplink:
            self._uplink.start(self._followers.values())
            self._closing.callback(self._uplink.close)
        threads = []
        try:
            for watcher in self._watchers:
                if self._endless(watcher.source):
                    threads.append(start_thread("watcher", functools.partial(self._begin, watcher)))
            for watcher in self._watchers:
                if not self._endless(watcher.source) and not self._stop.is_set():
                    self._begin(watcher)
            if threads:
                self._stop.wait()
            elif self._uplink:
                self._uplink.deliver_all(self._followers, self._stop)
        finally:
            if threads:
                self._stop.set()
            for thread in threads:
                thread.join()

    def _endless(self, source: Source) -> bool:
        if isinstance(source.pictures, Folder):
            return source.pictures.watchable and self._uplink is not None
        return source.live

    def _begin(self, watcher: Watcher) -> None:
        source = watcher.source
        if self._uplink and not source.live:
            # A clip would be over before its model had arrived.
            self._followers[source.task].wait_for_news(self._stop)
        if self._endless(source):
            watcher.watch()
        else:
            watcher.read_once()

    def _add(self, output: Output) -> None:
        self._outputs.append(output)
        self._closing.callback(output.close, self._stop)

    def _watcher(self, source: Source, provisional: bool, preview_path: Path | None) -> Watcher:
        status = Status(source, self._metrics)
        status.listeners += [functools.partial(each.source_changed, source.name) for each in self._outputs]
        if (uplink := self._uplink) and self._endless(source):
            status.listeners.append(
                lambda up: uplink.uptime.record(source.task, source.name, up, status.last_up)
            )
            status.listeners.append(lambda _: uplink.report_soon())
            if isinstance(source.pictures, Folder):
                source.pictures.remember_in(
                    self._state.handled_images(source.task, source.pictures.path.resolve())
                )
        preview = open_preview(preview_path, source) if preview_path else None
        if preview:
            self._closing.callback(preview.close)
        follower = self._followers[source.task]
        if self._uplink and isinstance(source.pictures, Conveyor):
            source.pictures.release = lambda: follower.release
        reporter = Reporter(source, follower, self._outputs, provisional, self._uplink, self._metrics)
        teaching = None
        if source.settings.find:
            teaching = Teaching(source, self._state, self._uplink, self._endless(source), self._metrics)
        return Watcher(source, reporter, status, preview, self._stop, self._turns, teaching, self._track_file)

    def _reports(self) -> list[ingest_pb2.SourceReport]:
        return [
            each.status.report(
                self._followers[each.source.task].release, each.teaching.number if each.teaching else 0
            )
            for each in self._watchers
        ]

    def _health(self) -> dict[str, Any]:
        """A camera or a server that is away does not make the edge unhealthy: a restart would not help."""
        return {
            "healthy": not any(watcher.status.stuck for watcher in self._watchers),
            "sources": {each.name: {"up": each.up, "problem": each.problem} for each in self._reports()},
        }
