"""Closing connections that have stalled. Uvicorn's only time limit is on the pause between two requests."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

LOOK_SECONDS = 25
# A body that brings less than this between two looks has stalled.
_LEAST_BYTES = 1_024


class Impatient(H11Protocol):
    """Drops a connection that is found waiting for the same thing from its caller at two looks running."""

    _received = _drains = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def resume_writing(self) -> None:
        self._drains += 1
        super().resume_writing()

    def _look(self, before: object) -> None:
        awaited = self._awaited()
        self._next_look: asyncio.TimerHandle = self.loop.call_later(LOOK_SECONDS, self._look, awaited)
        if awaited and awaited == before:
            self.transport.abort()

    def _awaited(self) -> object:
        """None while the server is the one at work, or the connection is between requests."""
        if unsent := self.transport.get_write_buffer_size():
            return "a reader", self._drains, unsent
        if self.timeout_keep_alive_task:
            return None
        if self.conn.their_state is h11.IDLE:
            return "all the headers", self.cycle
        if self.conn.their_state is h11.SEND_BODY and not self.flow.read_paused:
            return "the body", self.cycle, self._received // _LEAST_BYTES
        return None
