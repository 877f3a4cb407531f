"""Running the annotator: gRPC first, and then the page, whose open port says that it is ready."""

import contextlib
import socket
from collections.abc import Sequence
from dataclasses import dataclass

import uvicorn

from huntaway.errors import Conflict
from huntaway.names import DEFAULT_TASK
from huntaway.rpc.door import Door
from huntaway.rpc.serving import serving, until_stopped
from huntaway.store.store import Store
from huntaway.v1.tasks_pb2 import CreateTaskRequest
from huntaway_annotator.backend import Backend
from huntaway_annotator.grpc_api import servicers
from huntaway_annotator.operations.tasks import create_task
from huntaway_annotator.web.application import application

MAX_CONNECTIONS = 1_000
_GRACE_SECONDS = 1
# Longer than a person looks at a batch, so that a submit finds its connection open.
_KEEP_ALIVE_SECONDS = 120


@dataclass(frozen=True)
class Settings:
    """Addresses are host:port."""

    page: str
    selector: str
    trainer: str
    # Created if absent.
    tasks: Sequence[str] = ()
    # Names under which browsers may ask for the page, besides its own and loopback's.
    page_names: Sequence[str] = ()


async def serve(store: Store, door: Door, settings: Settings) -> None:
    """Return when the process is asked to stop."""
    backend = Backend(store, settings.selector, settings.trainer, door)
    for task in (DEFAULT_TASK, *settings.tasks):
        create_task(backend, CreateTaskRequest(task=task))
    host, _, port = settings.page.rpartition(":")
    host = host.strip("[]")
    config = uvicorn.Config(
        application(backend, door.token, [host, *settings.page_names]),
        lifespan="off",
        ws="none",
        log_config=None,
        # The first address that a person opens holds the token.
        access_log=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    async with serving(door, servicers(backend)):
        with contextlib.closing(backend), _listen(host, port) as listener:
            await _PageServer(config).serve([listener])


def _listen(host: str, port: str) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, ValueError, OverflowError) as error:
        raise Conflict(f"Cannot serve the page on {host}:{port}: {error}.") from None
    # Otherwise a response's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _PageServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second."""
        await until_stopped()
