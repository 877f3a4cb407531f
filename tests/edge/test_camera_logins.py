"""The ways in which cameras ask for a password and hand over a picture."""

import contextlib
import hashlib
import itertools
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from huntaway.errors import Unavailable
from huntaway_edge import settings
from huntaway_edge.sources import logins
from huntaway_edge.sources.catalogue import open_sources
from tests.annotator.pictures import noise
from tests.edge import rigs
from tests.edge.scenes import Scene
from tests.support import eventually, program

# Percent-encoded, it holds %40d, which to FFmpeg is a pattern for numbered files.
PASSWORD = "p@dlock"


def camera(url):
    chosen = settings.load(None, [url], {}, {"snapshot_seconds": 0.05, "timeout_seconds": 30})
    return open_sources(chosen.sources)[0].pictures


def sizes(source, stop=None):
    """Of its next three frames."""
    with contextlib.closing(source.frames(stop or threading.Event(), lambda: None)) as frames:
        return [frame.size for frame in itertools.islice(frames, 3)]


@pytest.fixture(autouse=True)
def proxy(monkeypatch):
    """One that the environment names, and that must hear nothing."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.delenv("no_proxy", raising=False)
        yield
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """With a certificate that signs itself."""
    path = tmp_path_factory.mktemp("tls") / "camera.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera"
    subprocess.run([program("openssl"), *options.split(), "-keyout", path, "-out", path], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@contextlib.contextmanager
def web_camera(algorithm="SHA-256", tls=None):
    """Yields its address, and whether each login was right. The path says how it ends a picture."""
    attempts = []

    def hashed(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/moved":
                return self.answer("302 Found\r\nLocation: /plain.jpg")
            right = False
            if login := self.headers["Authorization"]:
                said = parse_keqv_list(parse_http_list(login.removeprefix("Digest ")))
                secret, request = hashed("admin", "a, b", PASSWORD), hashed("GET", self.path)
                right = said["response"] == hashed(
                    secret, "once", said["nc"], said["cnonce"], "auth", request
                )
                attempts.append(right)
            if not right:
                challenge = f'Digest realm="a, b", qop="auth,auth-int", nonce="once", algorithm={algorithm}'
                return self.answer(f"401 Unauthorized\r\nWWW-Authenticate: {challenge}")
            picture = noise(1, "PNG" if "png" in self.path else "JPEG")
            if "chunked" not in self.path:
                return self.answer("200 OK", picture)
            chunks = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in (picture[:9], picture[9:], b""))
            return self.answer("200 OK\r\nTransfer-Encoding: chunked", chunks)

        def answer(self, head, body=b""):
            self.wfile.write(f"HTTP/1.1 {head}\r\nConnection: close\r\n\r\n".encode() + body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    with rigs.in_background(server) as port:
        yield f"127.0.0.1:{port}", attempts


@pytest.mark.parametrize(
    ("scheme", "algorithm", "path"),
    [
        ("http", "MD5", "/chunked.jpg"),
        ("http", "MD5", "/plain.jpg"),
        ("http", "SHA-256", "/chunked-png.jpg"),
        ("https", "SHA-256", "/moved"),
    ],
)
def test_snapshots_come_with_no_length_and_without_one_bad_login(scheme, algorithm, path, tls):
    with web_camera(algorithm, tls if scheme == "https" else None) as (host, attempts):
        assert sizes(camera(f"{scheme}://admin:{PASSWORD}@{host}{path}")) == [(64, 48)] * 3
    assert all(attempts)


def test_a_wrong_password_is_tried_once_and_then_ever_less_often():
    class Impatient(threading.Event):
        def wait(self, seconds):
            waits.append(seconds)

    waits = []
    with web_camera() as (host, attempts):
        source = camera(f"http://admin:wrong@{host}/plain.jpg")
        for _ in range(3):
            with pytest.raises(Unavailable, match="refuses the login"):
                sizes(source, Impatient())
    assert (attempts, waits) == ([False] * 3, [0, 60, 120])


def test_a_playlist_is_followed_past_the_proxy(tmp_path):
    files = {
        "/a.m3u8": b"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\na.ts\n#EXT-X-ENDLIST\n",
        "/a.ts": Scene(3, size=(64, 48)).save(tmp_path / "a.ts").read_bytes(),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            head = b"HTTP/1.0 200 OK\r\nContent-Type: application/x-mpegURL\r\nContent-Length: %d\r\n\r\n"
            self.wfile.write(head % len(files[self.path]) + files[self.path])

    with rigs.in_background(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as port:
        frames = camera(f"http://127.0.0.1:{port}/a.m3u8").frames(threading.Event(), lambda: None)
        assert next(frames).size == (64, 48)


def test_rtsp_logs_in_with_sha_256_with_or_without_tls(loop, tls, tmp_path):
    with rigs.rtsp_server(tmp_path).start() as server, rigs.Publisher(server.port, loop) as publisher:
        eventually(lambda: len(publisher.sent_at) > 1)
        for scheme, context in (("rtsp", None), ("rtsps", tls)):
            with rigs.login_proxy(server.port, "admin", PASSWORD, "SHA-256", context) as port:
                source = camera(f"{scheme}://admin:{PASSWORD}@127.0.0.1:{port}/camera")
                assert sizes(source) == [(480, 270)] * 3


def test_a_digest_is_that_of_the_standard(monkeypatch):
    """The example in section 3.9.1 of RFC 7616."""
    monkeypatch.setattr(logins.secrets, "token_hex", lambda _: "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ")
    challenges = (
        'Basic realm="x", Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm=SHA-256, '
        'nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v"'
    )
    address = logins.Address("http", "camera", None, "", "Mufasa", "Circle of Life")
    answer = logins.authorization([challenges], address, "GET", "/dir/index.html")
    assert 'response="753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"' in answer
