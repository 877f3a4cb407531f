"""Telling who holds a token, without a query for each call."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from huntaway.errors import HuntawayError, Unauthenticated, Unavailable
from huntaway.rpc.callers import Caller
from huntaway.rpc.rates import Allowances
from huntaway.store import tokens
from huntaway.store.database import Database
from huntaway.store.labelling import tasks
from huntaway.v1.tokens_pb2 import ROLE_SERVICE, Token

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
# However many unknown tokens come, the database is asked no more often than this.
_PAUSE_SECONDS = 0.05
# A service that has not seen the database for this long might have missed a revocation.
TRUSTED_SECONDS = 30

_WRONG = "The token is missing or wrong."
_REVOKED = "The token has been revoked. Ask an admin for a new one."
_UNCHECKED = "The token cannot be checked, as the database does not answer."


@dataclass(eq=False)
class _Stream:
    caller: Caller
    deadline: asyncio.Timeout
    ending: HuntawayError | None = None


class Keyring:
    """A copy of the named tokens, kept up to date while `following`. For use within one event loop."""

    def __init__(self, service_token: str, database: Database | None) -> None:
        self._service = Caller(tokens.digest_of(service_token), ROLE_SERVICE)
        self._database = database
        # By digest. None for a token that has been revoked.
        self._named: dict[str, Caller | None] = {}
        self._changes: object = None
        self._read_at = -math.inf
        self._failing = False
        self._wanted, self._next_reading = asyncio.Event(), asyncio.Event()
        self._streams: set[_Stream] = set()
        self._allowances = Allowances()

    async def admit(self, digest: str | None) -> Caller:
        """Count a call against the allowance of the token with this digest, and return its holder."""
        if digest == self._service.digest:
            return self._service
        if digest and self._database and (digest not in self._named or self._stale):
            # Another replica may have made it a moment ago.
            self._wanted.set()
            await self._next_reading.wait()
            if self._failing:
                raise Unavailable(_UNCHECKED)
        caller = self._holder(digest)
        self._allowances.spend(caller)
        return caller

    def confirm(self, caller: Caller) -> None:
        """Raise if the token has been revoked since it was admitted."""
        if caller is not self._service:
            self._holder(caller.digest)

    @contextlib.asynccontextmanager
    async def streaming(self, caller: Caller) -> AsyncIterator[None]:
        """Interrupt the block with an error if the token is revoked."""
        self.confirm(caller)
        stream = _Stream(caller, asyncio.timeout(None))
        try:
            async with stream.deadline:
                self._streams.add(stream)
                yield
        except TimeoutError:
            if stream.ending:
                raise stream.ending from None
            raise
        finally:
            self._streams.discard(stream)

    def end_streams(self, error: Callable[[Caller], HuntawayError | None]) -> None:
        """Each for which there is an error."""
        for stream in self._streams:
            if not stream.ending and (ending := error(stream.caller)):
                stream.ending = ending
                stream.deadline.reschedule(0)

    @contextlib.asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        # With a thread of its own, a revocation does not queue behind calls.
        reader = ThreadPoolExecutor(1, "tokens")
        follower = asyncio.create_task(self._follow(reader, self._database)) if self._database else None
        try:
            yield
        finally:
            if follower:
                follower.cancel()
            reader.shutdown(wait=False, cancel_futures=True)

    @property
    def _stale(self) -> bool:
        return time.monotonic() - self._read_at > TRUSTED_SECONDS

    def _holder(self, digest: str | None) -> Caller:
        if caller := self._named.get(digest or ""):
            return caller
        raise Unauthenticated(_REVOKED if digest in self._named else _WRONG)

    async def _follow(self, reader: ThreadPoolExecutor, database: Database) -> None:
        while True:
            self._wanted.clear()
            reading, self._next_reading = self._next_reading, asyncio.Event()
            await self._refresh(reader, database)
            reading.set()
            await asyncio.sleep(_PAUSE_SECONDS)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), _POLL_SECONDS)

    async def _refresh(self, reader: ThreadPoolExecutor, database: Database) -> None:
        began = time.monotonic()
        try:
            work = asyncio.get_running_loop().run_in_executor(reader, _read, database, self._changes)
            news = await asyncio.wait_for(work, TRUSTED_SECONDS)
        except Exception as error:  # noqa: BLE001 (whatever went wrong, revocations must be looked for again)
            if not self._failing:
                log.warning("The tokens cannot be read: %s", str(error) or "the database does not answer.")
            self._failing = True
            if self._stale:
                self.end_streams(lambda caller: Unavailable(_UNCHECKED) if caller.name else None)
            return
        self._read_at, self._failing = began, False
        if news:
            self._changes, self._named = news
            self.end_streams(self._revocation)

    def _revocation(self, caller: Caller) -> Unauthenticated | None:
        return Unauthenticated(_REVOKED) if caller.name and not self._named.get(caller.digest) else None


def _read(database: Database, known_changes: object) -> tuple[object, dict[str, Caller | None]] | None:
    """None if nothing has changed."""
    with database.reading() as connection:
        names = tasks.names(connection)
        changes = tokens.changes(connection), names, [task.title for task in tasks.every(connection)]
        if changes == known_changes:
            return None
        holders = tokens.by_digest(connection)

    def caller(digest: str, token: Token) -> Caller:
        own = {names.get(title) for title in token.tasks}
        task_names = frozenset(name for name, task in names.items() if task in own)
        return Caller(digest, token.role, token.name, frozenset(token.tasks), task_names)

    return changes, {
        digest: None if token.HasField("revoked") else caller(digest, token)
        for digest, token in holders.items()
    }


def digest_in(authorization: str) -> str | None:
    """That of the token in an Authorization header."""
    scheme, _, token = authorization.partition(" ")
    return tokens.digest_of(token) if scheme.lower() == "bearer" and token else None
