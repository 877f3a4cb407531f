"""Holders of tokens, and a small service to stand behind an endpoint."""

import asyncio
import contextlib
import secrets
import ssl
import threading
from concurrent.futures import Future

import httpx

from huntaway.client import Client
from huntaway.rpc.certificates import Identity, issue
from huntaway.rpc.channels import connect, translated_errors
from huntaway.rpc.endpoint import Endpoint
from huntaway.rpc.server_address import Server
from huntaway.rpc.serving import serving
from huntaway.store import tokens
from huntaway.v1 import ingest_pb2, ingest_pb2_grpc, release_pb2, release_pb2_grpc, tokens_pb2

OWN_TOKEN = "the-token-of-the-services"


class Holder:
    """Somebody on another machine, who has been sent a token."""

    def __init__(self, up, made):
        self.up, self.name, self.secret = up, made.token.name, made.secret
        self.join, self.link = made.join, made.link
        self.server = Server.from_join_string(made.join)

    def client(self, task=""):
        return Client(self.server.annotator, self.secret, task, "someone else", self.server.authority)

    @contextlib.contextmanager
    def stub(self, service, kind):
        address = getattr(self.server, service)
        with connect(address, self.secret, self.server.authority) as channel, translated_errors(address):
            yield kind(channel)

    def http(self):
        return https(self.up, headers={"authorization": f"Bearer {self.secret}"})


def https(up, **options):
    trust = ssl.create_default_context(cafile=up.home.tls / "authority.pem")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    url = f"https://127.0.0.1:{up.port + 1}"
    return httpx.Client(base_url=url, verify=trust, timeout=120, trust_env=False, **options)


def files_of(folder, pair):
    folder.mkdir()
    (folder / "certificate.pem").write_bytes(pair.certificate)
    (folder / "key.pem").write_bytes(pair.key)
    return folder / "certificate.pem", folder / "key.pem"


def identity_from(authority, folder, *names):
    return Identity.read(*files_of(folder, issue(authority, names)))


def edge_token(database, name="gate"):
    secret = secrets.token_urlsafe()
    with database.writing() as connection:
        tokens.add(connection, secret, name, tokens_pb2.ROLE_EDGE)
    return secret


class Replica(ingest_pb2_grpc.IngestServiceServicer, release_pb2_grpc.ReleaseServiceServicer):
    """The real endpoint and guard, in this process, before methods that only note that they were reached."""

    def __init__(self, database=None, identity=None, host="127.0.0.1"):
        self.calls, self.open_streams = 0, 0
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._endpoint = Endpoint(f"{host}:0", OWN_TOKEN, database, identity)
        self._host, self._port, self._stop = host, Future(), threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))

    def ReportEdge(self, request, context):
        self.calls += 1
        self.may_answer.wait()
        return ingest_pb2.ReportEdgeResponse(samples_per_minute=7)

    UploadSamples = UploadSightings = ReportEdge

    async def WatchReleases(self, request, context):
        self.calls += 1
        with self._counted():
            yield release_pb2.WatchReleasesResponse()
            await asyncio.Event().wait()

    async def FetchFile(self, request, context):
        with self._counted():
            while True:
                yield release_pb2.FetchFileResponse(chunk=bytes(2**20))

    @contextlib.contextmanager
    def _counted(self):
        self.open_streams += 1
        try:
            yield
        finally:
            self.open_streams -= 1

    def report(self, token, authority=""):
        with connect(self.address, token, authority) as channel, translated_errors(self.address):
            return ingest_pb2_grpc.IngestServiceStub(channel).ReportEdge(ingest_pb2.ReportEdgeRequest())

    def watch(self, token):
        return self._stream(token, "WatchReleases", release_pb2.WatchReleasesRequest())

    def fetch(self, token):
        return self._stream(token, "FetchFile", release_pb2.FetchFileRequest())

    def _stream(self, token, method, request):
        with connect(self.address, token) as channel, translated_errors(self.address):
            yield from getattr(release_pb2_grpc.ReleaseServiceStub(channel), method)(request)

    async def _serve(self):
        servicers = [(ingest_pb2_grpc, "IngestService", self), (release_pb2_grpc, "ReleaseService", self)]
        async with serving(self._endpoint, servicers) as port:
            self._port.set_result(port)
            await asyncio.to_thread(self._stop.wait)

    def begin_stopping(self):
        self._stop.set()

    def __enter__(self):
        self._thread.start()
        self.address = f"{self._host}:{self._port.result(120)}"
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        self._stop.set()
        self._thread.join()
