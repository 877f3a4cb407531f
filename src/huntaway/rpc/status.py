"""Which status code stands for which error, in both directions."""

import grpc

from huntaway import errors

# Tells our own UNAVAILABLE, whose message is for people, from that of a failed connection.
ERROR_TRAILER = "huntaway-error"
# A message travels in the trailers, where a byte can take three, and gRPC refuses those from 8 kB.
_MOST_MESSAGE_BYTES = 2_400

STATUS_CODES: dict[type[errors.HuntawayError], grpc.StatusCode] = {
    errors.InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.Conflict: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    errors.Throttled: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
}


def code_of(error: errors.HuntawayError) -> grpc.StatusCode:
    return next(
        (code for kind, code in STATUS_CODES.items() if isinstance(error, kind)), grpc.StatusCode.INTERNAL
    )


def message_of(error: errors.HuntawayError) -> str:
    """Cut short if it quotes too much of a request."""
    message = str(error).encode(errors="replace")
    return message[:_MOST_MESSAGE_BYTES].decode(errors="ignore") + "…" * (len(message) > _MOST_MESSAGE_BYTES)


def error_of(code: grpc.StatusCode, message: str) -> errors.HuntawayError:
    return next((kind for kind in STATUS_CODES if STATUS_CODES[kind] == code), errors.HuntawayError)(message)
