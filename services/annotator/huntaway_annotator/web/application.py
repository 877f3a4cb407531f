"""Everything that is served over HTTP."""

import functools
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from huntaway.errors import HuntawayError, NotFound
from huntaway_annotator.backend import Backend
from huntaway_annotator.operations import TABLE
from huntaway_annotator.web import calls, openapi, page
from huntaway_annotator.web.access import Access
from huntaway_annotator.web.failures import failure


def application(backend: Backend, token: str, host_names: Sequence[str]) -> Starlette:
    routes = [
        Route(
            calls.path_of(operation),
            functools.partial(calls.answer, backend, operation),
            methods=["POST", "GET"] if operation.reads_only else ["POST"],
        )
        for operation in TABLE
    ]
    return Starlette(
        routes=[
            *routes,
            Route("/api/openapi.json", lambda _request: JSONResponse(openapi.document())),
            Route("/api/v1/{name}", _unknown_call, methods=["GET", "POST"]),
            *page.routes(),
        ],
        middleware=[Middleware(Access, token, host_names)],
        exception_handlers={HuntawayError: _failed, Exception: _failed},
    )


def _unknown_call(request: Request) -> Response:
    name = request.path_params["name"]
    raise NotFound(f"There is no call {request.method} {name}. They are listed at /api/.")


def _failed(_request: Request, error: Exception) -> Response:
    # Uvicorn logs an error that is not ours.
    unexpected = HuntawayError("The server failed. Its log has the details.")
    return failure(error if isinstance(error, HuntawayError) else unexpected)
