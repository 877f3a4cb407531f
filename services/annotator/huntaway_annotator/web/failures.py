"""Errors as HTTP responses."""

from grpc import StatusCode
from starlette.responses import JSONResponse

from huntaway.errors import HuntawayError
from huntaway.rpc.status import code_of

_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.FAILED_PRECONDITION: 409,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
}


def failure(error: HuntawayError, status: int | None = None) -> JSONResponse:
    """It carries the same code and message as over gRPC."""
    code = code_of(error)
    headers = {"retry-after": "1"} if code == StatusCode.RESOURCE_EXHAUSTED else None
    return JSONResponse(
        {"code": code.name, "message": str(error)}, status or _STATUSES.get(code, 500), headers
    )
