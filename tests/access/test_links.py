"""Finding a server by name, and noticing that the link to it has died."""

import contextlib
import select
import socket
import socketserver
import subprocess
import sys
import threading

import grpc
import pytest

from huntaway.rpc import channels
from huntaway.v1 import release_pb2, release_pb2_grpc
from tests.access.rigs import OWN_TOKEN, Replica
from tests.edge.rigs import in_background


def test_a_name_is_looked_up_by_the_system(monkeypatch):
    """As a .local name must be. Like one, `127.1` means something to getaddrinfo, and nothing to DNS."""
    monkeypatch.delenv("GRPC_DNS_RESOLVER", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        call = (
            "import grpc; from huntaway.rpc.channels import connect;"
            f"grpc.channel_ready_future(connect('127.1:{listener.getsockname()[1]}', 't')).result()"
        )
        with subprocess.Popen([sys.executable, "-c", call]) as caller:
            try:
                listener.accept()[0].close()
            finally:
                caller.kill()


def test_a_link_that_dies_silently_ends_an_idle_stream(monkeypatch):
    # Our own times, made a tenth. Any that is left at gRPC's default outlasts the call's deadline.
    hastened = [(name, to // 10 if name.endswith("_ms") else to) for name, to in channels._OPTIONS]
    monkeypatch.setattr(channels, "_OPTIONS", hastened)
    dead = threading.Event()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            port = int(replica.address.rpartition(":")[2])
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
                other = {server: self.request, self.request: server}
                while data := (sender := select.select(list(other), [], [])[0][0]).recv(2**16):
                    if not dead.is_set():
                        other[sender].sendall(data)

    with (
        Replica() as replica,
        in_background(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)) as port,
        channels.connect(f"127.0.0.1:{port}", OWN_TOKEN) as channel,
    ):
        watch = release_pb2_grpc.ReleaseServiceStub(channel).WatchReleases
        stream = watch(release_pb2.WatchReleasesRequest(), timeout=40)
        next(stream)
        dead.set()
        with pytest.raises(grpc.RpcError) as ended:
            next(stream)
    assert ended.value.code() == grpc.StatusCode.UNAVAILABLE
