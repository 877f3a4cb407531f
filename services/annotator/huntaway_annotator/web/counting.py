"""Counting and timing HTTP requests."""

import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from huntaway.metrics import Monitor


class Counting:
    """Middleware. A request is timed to its answer's first byte, so that a long download is not "slow"."""

    def __init__(self, app: ASGIApp, monitor: Monitor) -> None:
        self._app, self._monitor = app, monitor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, answered = time.perf_counter(), False

        def count(status: int) -> None:
            # The route's pattern, as the path is the caller's text.
            method = scope["route"].path if "route" in scope else "other"
            self._monitor.count("http", method or "/", str(status), time.perf_counter() - began)

        async def counted(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, counted)
        except Exception:
            if not answered:
                count(500)
            raise
