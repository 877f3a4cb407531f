"""Which status code stands for which error, in both directions."""

import grpc

from huntaway import errors

# Tells our own UNAVAILABLE, whose message is for people, from that of a failed connection.
ERROR_TRAILER = "huntaway-error"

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


def error_of(code: grpc.StatusCode, message: str) -> errors.HuntawayError:
    return next((kind for kind in STATUS_CODES if STATUS_CODES[kind] == code), errors.HuntawayError)(message)
