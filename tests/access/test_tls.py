"""Nothing leaves loopback in plain text, and no token goes to the wrong server."""

from dataclasses import replace
from datetime import timedelta

import grpc
import httpx
import pytest

from huntaway.errors import InvalidInput, Unauthenticated, Unavailable
from huntaway.home import Home
from huntaway.rpc import certificates
from huntaway.rpc.certificates import Identity, Pair, issue, new_authority
from huntaway.rpc.channels import connect, is_plain
from huntaway.rpc.endpoint import Endpoint
from huntaway.rpc.server_address import Server, find_server
from huntaway.rpc.trust import fingerprint
from huntaway.v1 import tasks_pb2, tasks_pb2_grpc
from huntaway_annotator.public_addresses import PublicAddresses
from huntaway_cli.opening import Opening, Wish
from tests.access.rigs import OWN_TOKEN, Replica, files_of, identity_from
from tests.annotator.pictures import noise
from tests.support import free_port, huntaway, one_line_error

OURS, THEIRS = new_authority(), new_authority()
PINNED = fingerprint(OURS.certificate)
END = b"-----END CERTIFICATE-----\n"


def alone(pair):
    """Without the authority's certificate."""
    return replace(pair, certificate=pair.certificate.partition(END)[0] + END)


def test_the_authority_is_known_by_its_fingerprint_or_its_file(tmp_path):
    with Replica(identity=identity_from(OURS, tmp_path / "tls")) as replica:
        assert replica.report(OWN_TOKEN, PINNED)
        assert replica.report(OWN_TOKEN, OURS.certificate.decode())
        with pytest.raises(Unavailable):
            replica.report(OWN_TOKEN)


def test_a_certificate_that_comes_without_its_authority_is_sent_with_it(tmp_path):
    (authority := tmp_path / "authorities.pem").write_bytes(THEIRS.certificate + OURS.certificate)
    files = files_of(tmp_path / "tls", alone(issue(OURS, [])))
    assert Identity.read(*files).fingerprint == ""
    identity = Identity.read(*files, authority)
    with Replica(identity=identity) as replica:
        assert replica.report(OWN_TOKEN, identity.fingerprint)


def test_an_edge_refuses_a_server_with_the_wrong_certificate(tmp_path):
    (picture := tmp_path / "part.jpg").write_bytes(noise(1))
    with Replica(identity=identity_from(THEIRS, tmp_path / "tls")) as impostor:
        join = Server(*[impostor.address] * 3, OWN_TOKEN, PINNED).join_string
        result = huntaway("edge", picture, "--join", join)
    assert (result.returncode, impostor.calls) == (1, 0)
    assert "not from the authority in the join string" in result.stderr.splitlines()[-1]
    assert OWN_TOKEN not in result.stderr


def test_showing_our_authoritys_certificate_is_not_enough(tmp_path):
    identity = identity_from(THEIRS, tmp_path / "tls")
    chain = alone(identity.pair).certificate + OURS.certificate
    with Replica(identity=replace(identity, pair=Pair(chain, identity.pair.key))) as impostor:
        with pytest.raises(Unauthenticated, match="not from a trusted authority"):
            impostor.report(OWN_TOKEN, PINNED)
        assert impostor.calls == 0


def test_a_certificate_for_another_name_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(certificates, "LOOPBACK_NAMES", ())
    with Replica(identity=identity_from(OURS, tmp_path / "tls", "elsewhere.example")) as replica:
        with pytest.raises(Unauthenticated, match="another name"):
            replica.report(OWN_TOKEN, PINNED)
        assert replica.calls == 0


def test_an_expired_certificate_is_refused_at_both_ends(tmp_path, monkeypatch):
    identity = identity_from(OURS, tmp_path / "tls")
    monkeypatch.setattr(certificates, "_CERTIFICATE_LIFE", timedelta(days=1))
    expired = issue(OURS, [])
    with pytest.raises(InvalidInput, match="expired on"):
        Identity.read(*files_of(tmp_path / "old", expired))
    with Replica(identity=replace(identity, pair=expired)) as replica:
        with pytest.raises(Unauthenticated, match="has expired"):
            replica.report(OWN_TOKEN, PINNED)
        assert replica.calls == 0


def test_a_server_without_tls_gets_no_token_from_a_caller_that_expects_it():
    with Replica() as replica:
        for authority in (PINNED, OURS.certificate.decode()):
            with pytest.raises(Unavailable):
                replica.report(OWN_TOKEN, authority)
        assert replica.calls == 0


def test_only_loopback_is_called_or_served_without_tls():
    for host in ("127.0.0.1", "127.8.0.1", "[::1]", "localhost"):
        assert is_plain(f"{host}:1", "")
        assert Endpoint(f"{host}:1", "t")
    for host in ("0.0.0.0", "[::]", "10.0.0.5", "localhost.example", "127.0.0.1.example"):
        assert not is_plain(f"{host}:1", "")
        with pytest.raises(InvalidInput, match="needs TLS"):
            Endpoint(f"{host}:1", OWN_TOKEN)
        with pytest.raises(InvalidInput, match="without TLS"):
            Endpoint("127.0.0.1:1", OWN_TOKEN, plain_address=f"{host}:2")
        with pytest.raises(InvalidInput, match="https://"):
            PublicAddresses("a:1", "a:2", "a:3", f"http://{host}:4", "")


def test_the_page_is_not_served_off_loopback_without_tls():
    local = f"127.0.0.1:{free_port()}"
    others = ("--listen", local, "--selector", local, "--trainer", local)
    result = huntaway("annotator", *others, "--page", "0.0.0.0:0", env={"HUNTAWAY_TOKEN": OWN_TOKEN})
    assert "needs TLS" in one_line_error(result)


def test_a_short_token_is_refused_on_a_network(tmp_path):
    with pytest.raises(InvalidInput, match="guessed"):
        Endpoint("127.0.0.1:1", "secret", identity=identity_from(OURS, tmp_path / "tls"))


def test_bad_files_are_refused_by_name(tmp_path):
    certificate, key = files_of(tmp_path / "ours", issue(OURS, []))
    their_authority, their_key = files_of(tmp_path / "theirs", THEIRS)
    for files, problem in {
        (key, key): "key.pem is not a certificate",
        (certificate, certificate): "certificate.pem is not a private key",
        (certificate, their_key): "is not the key of",
        (certificate, key, their_authority): "was not issued by",
        (their_authority, their_key): "names no host",
    }.items():
        with pytest.raises(InvalidInput, match=problem):
            Identity.read(*files)


def test_the_open_ports_of_up_speak_only_tls(up, holder):
    admin = holder("admin")
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://127.0.0.1:{up.port + 1}/", trust_env=False)
    with connect(admin.server.annotator, admin.secret) as channel, pytest.raises(grpc.RpcError):
        tasks_pb2_grpc.TaskServiceStub(channel).ListTasks(tasks_pb2.ListTasksRequest())
    assert all(path.stat().st_mode & 0o077 == 0 for path in up.home.tls.iterdir())


def test_one_address_and_the_authoritys_file_lead_to_the_open_ports(up, holder, monkeypatch):
    edge = holder("edge").server
    monkeypatch.setenv("HUNTAWAY_SERVER", edge.annotator)
    monkeypatch.setenv("HUNTAWAY_TOKEN", edge.token)
    monkeypatch.setenv("HUNTAWAY_AUTHORITY", str(up.home.tls / "authority.pem"))
    assert replace(find_server(up.home), authority=edge.authority) == edge


def test_join_strings_outlast_a_restart_under_new_names(tmp_path):
    home = Home(tmp_path)
    first = Opening.prepare(home, Wish("0.0.0.0", [], None), 8788)
    second = Opening.prepare(home, Wish("0.0.0.0", ["shed.example"], None), 8788)
    assert first.identity.fingerprint == second.identity.fingerprint != ""
    assert set(second.identity.names) == {"shed.example", *first.identity.names}
    assert (second.public("page"), second.public("trainer")) == (
        "https://shed.example:8788",
        "shed.example:8791",
    )


def test_the_users_own_certificate_gives_the_name(tmp_path):
    home = Home(tmp_path / "home")
    identity = identity_from(OURS, tmp_path / "tls", "shed.example", "*.farm.example")
    assert Opening.prepare(home, Wish("::", [], identity), 1).name == "shed.example"
    assert Opening.prepare(home, Wish("::", ["a.farm.example"], identity), 1).name == "a.farm.example"
    with pytest.raises(InvalidInput, match=r"not for a\.b\.farm\.example"):
        Opening.prepare(home, Wish("::", ["a.b.farm.example"], identity), 1)
    assert not home.tls.exists()
