"""Serving gRPC: the token check, status codes, health and reflection, the same for every service."""

import asyncio
import contextlib
import hmac
import inspect
import logging
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import Any, NoReturn

import grpc
import threadpoolctl
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from huntaway.errors import Conflict, HuntawayError, Unauthenticated
from huntaway.rpc.channels import KEEPALIVE_MS, MAX_MESSAGE_BYTES
from huntaway.rpc.door import Door
from huntaway.rpc.status import ERROR_TRAILER, code_of

log = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]
Servicer = tuple[ModuleType, str, object]
"""A generated `_pb2_grpc` module, the name of a service in it, and the object that implements it."""

_WORKERS = 16
_GRACE_SECONDS = 1
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
    # By default a second server may share the port, and would take half of the calls.
    ("grpc.so_reuseport", 0),
)


@contextlib.asynccontextmanager
async def serving(door: Door, servicers: Sequence[Servicer]) -> AsyncIterator[int]:
    """Serve until the block ends. Yields the port.

    A unary method is a plain function, run in a thread. A streaming one is an async generator.
    Either may raise a HuntawayError.
    """
    with ThreadPoolExecutor(_WORKERS, "rpc") as workers:
        server = grpc.aio.server(interceptors=[_Guard(door.token, workers)], options=_OPTIONS)
        for module, name, servicer in servicers:
            getattr(module, f"add_{name}Servicer_to_server")(servicer, server)
        names = [f"huntaway.v1.{name}" for _, name, _ in servicers]
        healthy = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
        for name in names:
            await healthy.set(name, health_pb2.HealthCheckResponse.SERVING)
        reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        try:
            port = server.add_insecure_port(door.address)
        except RuntimeError:
            raise Conflict(f"Cannot listen on {door.address}: it is in use, or not this machine's.") from None
        await server.start()
        try:
            yield port
        finally:
            await healthy.enter_graceful_shutdown()
            await server.stop(_GRACE_SECONDS)


def share_cores() -> None:
    """The selector and the trainer both compute after each submit, and BLAS threads that lack a core spin."""
    threadpoolctl.threadpool_limits(max((os.cpu_count() or 1) // 2, 1))


async def until_stopped() -> None:
    """Return when the process is asked to stop."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await stop.wait()


class _Guard(grpc.aio.ServerInterceptor):
    def __init__(self, token: str, workers: ThreadPoolExecutor) -> None:
        self._authorization = f"Bearer {token}".encode()
        self._workers = workers

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        method = handler_call_details.method
        handler = await continuation(handler_call_details)
        # Probes cannot send a token, and health tells nothing but that the service is up.
        if handler is None or method.startswith(f"/{health.SERVICE_NAME}/"):
            return handler
        given = str(dict(handler_call_details.invocation_metadata or ()).get("authorization", ""))
        if not hmac.compare_digest(given.encode(), self._authorization):
            # As a streaming handler, this answers before the request's body has been read.
            return grpc.stream_stream_rpc_method_handler(_refuse)
        if handler.unary_unary:
            return handler._replace(unary_unary=self._unary(method, handler.unary_unary))
        if inspect.isasyncgenfunction(handler.unary_stream):
            return handler._replace(unary_stream=self._stream(method, handler.unary_stream))
        return handler

    def _unary(self, method: str, call: Callable[..., Any]) -> Callable[..., Any]:
        async def guarded(request: Any, context: Context) -> Any:
            async with _reported(method, context):
                return await asyncio.get_running_loop().run_in_executor(self._workers, call, request, context)

        return guarded

    def _stream(self, method: str, call: Callable[..., AsyncIterator[Any]]) -> Callable[..., Any]:
        async def guarded(request: Any, context: Context) -> AsyncIterator[Any]:
            async with _reported(method, context):
                async for response in call(request, context):
                    yield response

        return guarded


@contextlib.asynccontextmanager
async def _reported(method: str, context: Context) -> AsyncIterator[None]:
    try:
        yield
    except HuntawayError as error:
        await _abort(context, error)
    except Exception:
        log.exception("%s failed", method)
        await _abort(context, HuntawayError("The server failed. Its log has the details."))


async def _refuse(_requests: Any, context: Context) -> None:
    await _abort(context, Unauthenticated("The token is missing or wrong."))


async def _abort(context: Context, error: HuntawayError) -> NoReturn:
    await context.abort(code_of(error), str(error), ((ERROR_TRAILER, type(error).__name__),))
