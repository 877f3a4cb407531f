"""Telling edges of new releases, and handing them the files."""

import asyncio
from collections.abc import AsyncIterator

from huntaway.errors import InvalidInput, NotFound
from huntaway.store import releases, tasks
from huntaway.store.store import Store
from huntaway.v1.release_pb2 import Release


class Announcements:
    """Make it inside the event loop.

    However many edges watch a task, each release is read from the store once.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._live: dict[str, Release | None] = {}
        self._changed = asyncio.Event()

    def announce(self, task: str) -> None:
        """Call from any thread, when the task's live release may have changed."""
        self._loop.call_soon_threadsafe(self._change, *self._read(task))

    async def watch(self, given_task: str) -> AsyncIterator[Release | None]:
        task, release = await asyncio.to_thread(self._read, given_task)
        sent = self._live.setdefault(task, release)
        yield sent
        while True:
            if self._live[task] == sent:
                await self._changed.wait()
            else:
                sent = self._live[task]
                yield sent

    def _read(self, given_task: str) -> tuple[str, Release | None]:
        with self._store.database.reading() as connection:
            task = tasks.get(connection, given_task).name
            return task, releases.live(connection, task)

    def _change(self, task: str, release: Release | None) -> None:
        self._live[task] = release
        self._changed.set()
        self._changed = asyncio.Event()


def file_of(store: Store, given_task: str, number: int, sha256: str, offset: int) -> bytes:
    """Only a release's own files, or an edge's token would open every stored image."""
    with store.database.reading() as connection:
        release = releases.get(connection, tasks.get(connection, given_task).name, number)
    if sha256 not in (release.backbone.sha256, release.head.sha256):
        raise NotFound(f"Release {number} has no such file.")
    if not store.blobs.has(sha256):
        raise NotFound(f"Release {number} is too old: its files are no longer kept.")
    if offset < 0:
        raise InvalidInput(f"The offset {offset} is negative.")
    return store.blobs.get(sha256)[offset:]
