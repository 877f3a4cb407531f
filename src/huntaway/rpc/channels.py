"""Calling a service."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from huntaway.errors import Unavailable
from huntaway.rpc.status import ERROR_TRAILER, error_of

# Room for the largest image that `huntaway.images` accepts.
MAX_MESSAGE_BYTES = 104 * 2**20
KEEPALIVE_MS = 20_000

_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Pings notice a link that died silently while a release stream was idle.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    # By default gRPC backs off for up to two minutes, long after a server has returned.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2_000),
    # A web proxy named in the environment must not be handed the token.
    ("grpc.enable_http_proxy", 0),
)


def connect(address: str, token: str) -> grpc.Channel:
    """A channel that sends the token with every call, and reconnects by itself."""
    return grpc.intercept_channel(grpc.insecure_channel(address, _OPTIONS), _Bearer(token))


@contextlib.contextmanager
def translated_errors(address: str) -> Iterator[None]:
    """Raise a failed call to `address` as the HuntawayError that it stands for."""
    try:
        yield
    except grpc.RpcError as error:
        code, message = error.code(), error.details() or ""
        trailers: Any = error.trailing_metadata() or ()
        ours = ERROR_TRAILER in dict(trailers)
        if not ours and code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            raise Unavailable(f"Huntaway does not answer at {address}. Is `huntaway up` running?") from None
        raise error_of(code, message) from None


class _Details(grpc.ClientCallDetails):
    def __init__(self, details: grpc.ClientCallDetails, token: str) -> None:
        self.method = details.method
        self.timeout = details.timeout
        self.wait_for_ready = details.wait_for_ready
        self.metadata = (*(details.metadata or ()), ("authorization", f"Bearer {token}"))


class _Bearer(
    grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor, grpc.StreamStreamClientInterceptor
):
    def __init__(self, token: str) -> None:
        self._token = token

    def _intercept(
        self, continuation: Callable[..., Any], details: grpc.ClientCallDetails, request: Any
    ) -> Any:
        return continuation(_Details(details, self._token), request)

    intercept_unary_unary = intercept_unary_stream = intercept_stream_stream = _intercept  # type: ignore[assignment]
