"""Serving Prometheus metrics and a health check."""

import contextlib
import json
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import MetricsHandler

from huntaway.errors import Conflict
from huntaway_edge.metrics import Metrics
from huntaway_edge.retries import start_thread


@contextlib.contextmanager
def monitoring(
    host: str, port: int, metrics: Metrics, health: Callable[[], dict[str, Any]]
) -> Iterator[None]:
    """`health` gives the body of /healthz, whose "healthy" decides the status."""

    class Handler(MetricsHandler):
        registry = metrics.registry
        timeout = 10

        def do_GET(self) -> None:
            if self.path != "/healthz":
                return super().do_GET()
            state = health()
            self.send_response(HTTPStatus.OK if state["healthy"] else HTTPStatus.SERVICE_UNAVAILABLE)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(state).encode())
            return None

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise Conflict(f"Cannot serve metrics on {host}:{port}: {error.strerror}.") from None
    with server:
        start_thread("monitor", lambda: server.serve_forever(poll_interval=0.2))
        try:
            yield
        finally:
            server.shutdown()
