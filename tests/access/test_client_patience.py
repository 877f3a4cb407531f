"""The Python client's deadline and retries, against a gRPC server that misbehaves on cue."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from huntaway.client import Client, session
from huntaway.errors import HuntawayError, Unavailable
from huntaway.v1 import exports_pb2, exports_pb2_grpc, reports_pb2, reports_pb2_grpc


class Fickle(reports_pb2_grpc.ReportServiceServicer, exports_pb2_grpc.ExportServiceServicer):
    """Each call meets the next of `mishaps`: a status code, or "hang"."""

    def __init__(self):
        self.mishaps, self.calls, self.over = [], 0, threading.Event()

    def GetStatus(self, _request, context):
        self.calls += 1
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if mishap == "hang":
            self.over.wait(20)
        elif mishap:
            context.abort(mishap, "on cue")
        return reports_pb2.GetStatusResponse(labels=7)

    def ExportTable(self, request, context):
        yield exports_pb2.ExportTableResponse(chunk=b"first,")
        self.GetStatus(request, context)
        yield exports_pb2.ExportTableResponse(chunk=b"last")


@pytest.fixture
def fickle(monkeypatch):
    monkeypatch.setattr(session, "_PAUSE_SECONDS", 0.01)
    server, servicer = grpc.server(ThreadPoolExecutor(4)), Fickle()
    reports_pb2_grpc.add_ReportServiceServicer_to_server(servicer, server)
    exports_pb2_grpc.add_ExportServiceServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with Client(f"127.0.0.1:{port}", "token") as servicer.client:
        yield servicer
    servicer.over.set()
    server.stop(0).wait()


def test_a_call_or_an_export_outlasts_a_restart(fickle, tmp_path):
    fickle.mishaps = [grpc.StatusCode.UNAVAILABLE] * 2
    assert fickle.client.status().labels == 7
    fickle.mishaps = [grpc.StatusCode.UNAVAILABLE] * 2
    fickle.client.export_table(tmp_path / "labels.csv", "labels")
    assert ((tmp_path / "labels.csv").read_text(), fickle.calls) == ("first,last", 6)


def test_retries_end_and_other_failures_get_none(fickle):
    fickle.mishaps = [grpc.StatusCode.INTERNAL, *[grpc.StatusCode.UNAVAILABLE] * 1_000]
    with pytest.raises(HuntawayError, match="on cue"):
        fickle.client.status()
    assert fickle.calls == 1
    fickle.client.retry_seconds = 0.05
    with pytest.raises(Unavailable):
        fickle.client.status()


def test_a_server_that_hangs_is_given_up_on(fickle, tmp_path):
    fickle.mishaps, fickle.client.timeout, fickle.client.retry_seconds = ["hang"] * 2, 0.3, 0
    with pytest.raises(Unavailable, match="does not answer"):
        fickle.client.status()
    with pytest.raises(Unavailable, match="does not answer"):
        fickle.client.export_table(tmp_path / "out" / "labels.csv", "labels")
    assert list((tmp_path / "out").iterdir()) == []
