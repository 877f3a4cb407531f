"""Everything that is served over HTTP."""

import functools
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route

from huntaway.errors import HuntawayError, NotFound
from huntaway.metrics import Monitor
from huntaway.rpc.endpoint import Endpoint
from huntaway.rpc.rules import PAGE
from huntaway_annotator.backend import Backend
from huntaway_annotator.operations import TABLE
from huntaway_annotator.web import calls, openapi, page, sessions
from huntaway_annotator.web.access import Access, ruled
from huntaway_annotator.web.counting import Counting
from huntaway_annotator.web.failures import failure


def application(backend: Backend, endpoint: Endpoint, host_names: Sequence[str]) -> Starlette:
    return Starlette(
        routes=[ruled(route) for route in routes(backend)],
        middleware=[Middleware(Counting, Monitor.current()), Middleware(Access, endpoint, host_names)],
        exception_handlers={HuntawayError: _failed, Exception: _failed},
    )


def routes(backend: Backend) -> list[Route | Mount]:
    """Each has the name of its rule."""
    operations = [
        Route(
            calls.path_of(operation),
            functools.partial(calls.answer, backend, operation),
            methods=["POST", "GET"] if operation.reads_only else ["POST"],
            name=operation.name,
        )
        for operation in TABLE
    ]
    return [
        *operations,
        Route("/api/openapi.json", lambda _request: JSONResponse(openapi.document()), name=f"{PAGE}/openapi"),
        Route("/api/v1/{name}", _unknown_call, methods=["GET", "POST"], name=f"{PAGE}/unknown call"),
        Route("/sign-out", sessions.sign_out, methods=["POST"], name=f"{PAGE}/sign out"),
        *page.routes(),
    ]


def _unknown_call(request: Request) -> Response:
    name = request.path_params["name"]
    raise NotFound(f"There is no call {request.method} {name}. They are listed at /api/.")


def _failed(_request: Request, error: Exception) -> Response:
    # Uvicorn logs an error that is not ours.
    unexpected = HuntawayError("The server failed. Its log has the details.")
    return failure(error if isinstance(error, HuntawayError) else unexpected)
