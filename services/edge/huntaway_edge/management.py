"""Letting the server add, change and remove an edge's sources, and look at what they see."""

import dataclasses
import json
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from huntaway.errors import HuntawayError, InvalidInput, Unavailable
from huntaway.files import write_durably
from huntaway.folder_walk import as_text
from huntaway.source_settings import (
    ADDRESS_KEYS,
    MOST_SOURCES,
    SourceSettings,
    camera_address,
    check_managed,
    validated,
)
from huntaway.urls import is_url
from huntaway.v1 import management_pb2 as pb
from huntaway.v1.management_pb2_grpc import ManagementServiceStub
from huntaway_edge.link import Link
from huntaway_edge.retries import Retries
from huntaway_edge.sources.catalogue import Source, open_sources
from huntaway_edge.sources.folder import Folder
from huntaway_edge.state import State
from huntaway_edge.vision.cascade import built_in
from huntaway_edge.vision.frames import Frame
from huntaway_edge.watchers import Watchers

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS, _SENDING_SECONDS = 5, 10


class ManagedSources:
    """The edge's own sources, which the server may add settings to but not alter, and the server's."""

    def __init__(self, fixed: Sequence[Source], state: State, local: bool) -> None:
        """Only a `local` edge opens its files and devices for the server. It starts with the last word."""
        self._state, self._local = state, local
        self._all_fixed = fixed
        # A file is read once, so there is nothing to change.
        self.fixed = {each.name: each for each in fixed if _watchable(each)}
        self._made: dict[str, tuple[pb.SourceConfig, Source]] = {}
        try:
            self._last = pb.EdgeCameras.FromString(state.cameras.read_bytes())
        except FileNotFoundError:
            self._last = pb.EdgeCameras()
        except DecodeError:
            self._last = pb.EdgeCameras()
            log.warning("The stored list of cameras is damaged. The server will send it again.")

    def take(self, news: pb.EdgeCameras) -> None:
        self._last = news
        try:
            write_durably(self._state.cameras, news.SerializeToString())
        except OSError as error:
            log.warning("The cameras cannot be stored for when the server is away: %s.", error.strerror)

    def sources(self) -> list[Source]:
        """One whose settings are as they were is the same object as before."""
        every, made = {each.name: each for each in self._all_fixed}, {}
        for config in self._last.cameras[:MOST_SOURCES]:
            added = "input" in json.loads(config.settings)
            if added and config.name in every:
                log.warning("The camera %s is passed over, as another source has its name.", config.name)
            elif added or (config.version and config.name in self.fixed):
                old, source = self._made.get(config.name, (None, None))
                every[config.name] = source if source and old == config else self._make(config)
                made[config.name] = config, every[config.name]
        self._made = made
        return list(every.values())

    def _make(self, config: pb.SourceConfig) -> Source:
        fixed = self.fixed.get(config.name)
        try:
            (source,) = open_sources([self._settings(config, fixed)])
        except (HuntawayError, OSError) as error:
            if fixed:
                log.warning("%s keeps to its own settings. %s", config.name, error)
                return dataclasses.replace(fixed, version=config.version)
            source = Source(config.name, config.task, SourceSettings(input="none"), _Refused(str(error)))
        return dataclasses.replace(source, name=config.name, version=config.version)

    def _settings(self, config: pb.SourceConfig, fixed: Source | None) -> SourceSettings:
        """The server has checked all this too, but the edge does not rest on that."""
        theirs: dict[str, Any] = json.loads(config.settings)
        ours = fixed.settings.model_dump(exclude_unset=True) if fixed else {}
        kept_out = {"name", "task", *ours, *(ADDRESS_KEYS if fixed else ())}
        theirs = {key: value for key, value in theirs.items() if key not in kept_out}
        table = theirs | (ours or {"name": config.name, "task": config.task})
        settings = validated(SourceSettings, table, "The camera")
        check_managed(settings.model_dump(include=set(theirs)), self._local)
        if self._local or not theirs.get("cascade"):
            return settings
        # By its path, or a file of that name in the working folder would be taken for it.
        if (path := built_in().get(theirs["cascade"])) is None:
            raise InvalidInput(f"There is no such cascade. Name one of: {', '.join(built_in())}.")
        return settings.model_copy(update={"cascade": str(path)})


@dataclasses.dataclass(frozen=True)
class _Refused:
    """Stands for a source that cannot be opened, so that the reason is reported as a camera's is."""

    problem: str
    identity: str = ""

    def frames(self, stop: threading.Event, dropped: Callable[[], None]) -> Iterator[Frame]:
        raise InvalidInput(self.problem)


class Management:
    """Follows the server's word."""

    def __init__(self, sources: ManagedSources, watchers: Watchers, state: State) -> None:
        self._sources, self._watchers = sources, watchers
        self._request = pb.WatchCamerasRequest(
            edge=state.name, key=state.key(), fixed=map(_described, sources.fixed.values())
        )

    def follow(self, link: Link, stop: threading.Event, on_change: Callable[[], None]) -> None:
        retries = Retries("The server's cameras", stop, _LONGEST_WAIT_SECONDS)

        def watch() -> None:
            with link.channel(lambda server: server.selector) as channel:
                for news in ManagementServiceStub(channel).WatchCameras(self._request):
                    if news.HasField("all"):
                        self._sources.take(news.all)
                        self._watchers.change(self._sources.sources())
                    elif news.HasField("picture"):
                        self._send_picture(channel, news.picture)
                    retries.succeeded()
            raise Unavailable("The selector has stopped.")

        retries.run(watch)

    def _send_picture(self, channel: grpc.Channel, wanted: pb.PictureWanted) -> None:
        watcher, fixed = self._watchers.named(wanted.source), self._sources.fixed.get(wanted.source)
        # The server may undo its own masks, so they hide nothing from it.
        image = watcher.picture(fixed.settings.masks if fixed else ()) if watcher else b""
        problem = "" if image else "The camera has given no picture yet."
        answer = pb.SendPictureRequest(id=wanted.id, image=image, problem=problem)
        ManagementServiceStub(channel).SendPicture(answer, timeout=_SENDING_SECONDS)


def _watchable(source: Source) -> bool:
    return source.pictures.watchable if isinstance(source.pictures, Folder) else source.live


def _described(source: Source) -> pb.SourceConfig:
    settings = source.settings
    table = settings.model_dump(exclude_unset=True, exclude={"name", "task", *ADDRESS_KEYS})
    table["input"] = repr(camera_address(settings)) if is_url(settings.input) else as_text(settings.input)
    if settings.cascade:
        table["cascade"] = as_text(settings.cascade)
    if settings.zones and all(isinstance(name, int) for name in settings.zones):
        table["zones"] = list(settings.zones.values())
    return pb.SourceConfig(name=source.name, task=source.task, settings=json.dumps(table))
