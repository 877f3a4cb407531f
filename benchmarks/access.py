"""What tokens and TLS cost a call, and how soon revoking a token ends its streams.

python -m benchmarks.access [--calls 3000] [--streams 1000]
"""

import argparse
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

import grpc

from huntaway.client import Client
from huntaway.rpc.channels import connect
from huntaway.rpc.server_address import Server
from huntaway.v1 import directory_pb2, directory_pb2_grpc, release_pb2, release_pb2_grpc
from tests.running import Up
from tests.support import free_port


def call_milliseconds(server: Server, calls: int) -> float:
    """The median, for a method that does no work."""
    seconds = []
    with connect(server.annotator, server.token, server.authority) as channel:
        locate = directory_pb2_grpc.DirectoryServiceStub(channel).LocateServices
        for _ in range(calls):
            began = time.perf_counter()
            locate(directory_pb2.LocateServicesRequest())
            seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds)


def revoking_seconds(owner: Client, count: int) -> float:
    """From asking to the end of the last stream. The streams share a connection."""
    edge = Server.from_join_string(owner.tokens.create("fleet", "edge").join)
    with connect(edge.trainer, edge.token, edge.authority) as channel:
        watch = release_pb2_grpc.ReleaseServiceStub(channel).WatchReleases
        streams = []
        for _ in range(count):
            streams.append(watch(release_pb2.WatchReleasesRequest()))
            next(streams[-1])
        began = time.perf_counter()
        owner.tokens.revoke("fleet")
        for stream in streams:
            with contextlib.suppress(grpc.RpcError):
                list(stream)
            assert stream.code() == grpc.StatusCode.UNAUTHENTICATED
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=3_000)
    parser.add_argument("--streams", type=int, default=1_000)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Up(Path(scratch, "home"), "--no-camera", "--listen", "127.0.0.1", port=free_port(5)) as up,
        Client.find(up.home.path) as owner,
    ):
        named = Server.from_join_string(owner.tokens.create("gate", "edge").join)
        for name, server in (("the server's own token, no TLS", up.server), ("a named token, TLS", named)):
            print(f"{name:<36}{call_milliseconds(server, arguments.calls):.2f} ms a call")
        seconds = revoking_seconds(owner, arguments.streams)
        print(f"{f'revoking, {arguments.streams:,} streams':<36}{seconds:.2f} s")


if __name__ == "__main__":
    main()
