"""What `up` does: check the inputs, prepare the data folder, and run the services."""

import contextlib
import logging
import random
import secrets
import signal
import socket
from collections.abc import Iterator, Sequence

import filelock

from huntaway.errors import Conflict, InvalidInput
from huntaway.files import make_folder, write_durably
from huntaway.home import Home
from huntaway.names import SIMULATED_SOURCE, SIMULATED_TASK
from huntaway.rpc.server_address import Server
from huntaway.store.store import Store
from huntaway_cli.supervisor import Supervisor
from huntaway_trainer import backbones

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
# Below the ports that systems give to outgoing connections, so that none takes a service's while it restarts.
_SERVICE_PORTS = range(20_000, 32_000)


def run(
    home: Home, port: int, sources: Sequence[str], cascade: str | None, backbone_names: Sequence[str]
) -> None:
    """Return when asked to stop."""
    if sources:
        from huntaway_edge.checks import check_inputs

        check_inputs(sources, cascade)
    page = f"{_HOST}:{port}"
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with _sole_use(home):
        if problem := _why_taken(page):
            raise Conflict(f"Cannot use port {port}: {problem}. Choose another with --port.")
        backbones.prepare(backbone_names)
        Store.open(home).database.close()
        server = _server(home)
        simulated = SIMULATED_SOURCE in sources
        with contextlib.suppress(KeyboardInterrupt), Supervisor(home, server.token) as supervisor:
            supervisor.start(
                "annotator",
                *("--listen", server.annotator, "--page", page),
                *("--selector", server.selector, "--trainer", server.trainer),
                *(("--task", SIMULATED_TASK) if simulated else ()),
            )
            supervisor.start("selector", "--listen", server.selector)
            supervisor.start(
                "trainer", "--listen", server.trainer, *(f"--backbone={name}" for name in backbone_names)
            )
            supervisor.wait_until(lambda: all(map(_answers, (page, server.selector, server.trainer))))
            task = f"&task={SIMULATED_TASK}" if simulated else ""
            print(f"http://{page}/?token={server.token}{task}", flush=True)
            log.info("Open that link to review. The data is in %s. Ctrl-C stops Huntaway.", home.path)
            if sources:
                supervisor.start("edge", *([f"--cascade={cascade}"] if cascade else []), "--", *sources)
            supervisor.keep_running()


@contextlib.contextmanager
def _sole_use(home: Home) -> Iterator[None]:
    make_folder(home.path)
    try:
        held = filelock.FileLock(home.lock).acquire(blocking=False)
    except filelock.Timeout:
        raise Conflict(
            f"Another `huntaway up` is using {home.path}. Stop it, or name another folder with --home."
        ) from None
    with held:
        yield


def _server(home: Home) -> Server:
    """The addresses and token of the last run where possible, so that open pages and edges reconnect."""
    try:
        last = Server.from_join_string(home.server.read_text())
    except (FileNotFoundError, InvalidInput):
        last = Server("", "", "", secrets.token_urlsafe(24))
    others = (f"{_HOST}:{port}" for port in random.sample(_SERVICE_PORTS, len(_SERVICE_PORTS)))
    free = (address for address in others if not _why_taken(address))
    annotator, selector, trainer = (
        address if address and not _why_taken(address) else next(free)
        for address in (last.annotator, last.selector, last.trainer)
    )
    server = Server(annotator, selector, trainer, last.token)
    write_durably(home.server, server.join_string.encode())
    return server


def _why_taken(address: str) -> str | None:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(_split(address))
        except OSError as error:
            return str(error.strerror).lower()
    return None


def _answers(address: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(_split(address)) == 0


def _split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)
