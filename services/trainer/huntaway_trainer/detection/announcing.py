"""Taking edges' word for what their sources find, and telling them which detectors to use."""

import asyncio
from collections.abc import AsyncIterator

from huntaway.errors import NotFound
from huntaway.frame_boxes import check_names
from huntaway.names import check_text
from huntaway.store.database import Database
from huntaway.store.detection import detectors, removal, states
from huntaway.store.fleet import sources
from huntaway.store.fleet.edges import Sender
from huntaway.store.labelling import tasks
from huntaway.v1.release_pb2 import FetchFileRequest, WatchDetectorRequest, WatchDetectorResponse


class DetectorAnnouncements:
    """Make it inside the event loop. One query finds what has changed for all sources."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        # For each call that waits: its source, and the version that it last sent.
        self._waiting: dict[asyncio.Event, tuple[int, int]] = {}

    def refresh(self) -> bool:
        """A worker's step."""
        if waiting := self._waiting.copy():
            with self._database.reading() as connection:
                versions = states.versions(connection, {source_id for source_id, _ in waiting.values()})
            for changed, (source_id, version) in waiting.items():
                if versions.get(source_id) != version:
                    self._loop.call_soon_threadsafe(changed.set)
        return False

    def declare(self, request: WatchDetectorRequest) -> int:
        """Returns the source's id."""
        check_names(request.find)
        if request.footage:
            check_text("footage's id", request.footage)
        sender, name = Sender(request.by, check_text("edge's name", request.edge)), request.source
        with self._database.writing() as connection:
            task = tasks.get(connection, request.task).name
            mention = sources.Mention(sender, task, check_text("source's name", name))
            _, source = sources.identify(connection, [mention])[mention]
            removal.shed_other_footage(connection, source.id, request.footage)
            states.declare(connection, states.ensure(connection, source), request.find, request.footage)
        return source.id

    async def watch(self, source_id: int) -> AsyncIterator[WatchDetectorResponse]:
        sent = None
        while True:
            version, news = await asyncio.to_thread(self._read, source_id)
            if news != sent:
                yield (sent := news)
            changed = asyncio.Event()
            self._waiting[changed] = source_id, version
            try:
                await changed.wait()
            finally:
                del self._waiting[changed]

    def check_file(self, request: FetchFileRequest) -> None:
        """Only a detector's own file, or an edge's token would open every stored image."""
        with self._database.reading() as connection:
            state = states.get(connection, tasks.get(connection, request.task).name, request.source_id)
            record = detectors.get(connection, state.source_id, request.release).record
        if not record.kept or request.sha256 != record.detector.model.sha256:
            raise NotFound(f"Detector {request.release} has no such file.")

    def _read(self, source_id: int) -> tuple[int, WatchDetectorResponse]:
        with self._database.reading() as connection:
            if not (state := states.of(connection, source_id)):
                raise NotFound("The source has been deleted, or merged with another.")
            live = detectors.live(connection, state)
        return state.version, WatchDetectorResponse(
            state=state.message(), detector=live.record.detector if live else None
        )
