"""PostgreSQL and S3, named as `docs/storage.md` says."""

import certifi
import httpx
import pytest

from huntaway import authorities
from huntaway.environment import Environment
from huntaway.errors import InvalidInput, Unavailable
from huntaway.rpc import certificates
from huntaway.store.files.s3 import S3Blobs
from tests.servers import Minio, Postgres
from tests.support import eventually, free_port

KEYS = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """A certificate for loopback. Its authority is in `authority.pem`, and another in `other.pem`."""
    monkeypatch.setenv("HOME", str(tmp_path))
    authority = certificates.new_authority()
    (tmp_path / "authority.pem").write_bytes(authority.certificate)
    (tmp_path / "other.pem").write_bytes(certificates.new_authority().certificate)
    return certificates.issue(authority, ["127.0.0.1"])


def test_verify_full_trusts_the_public_authorities_and_ones_own(pair, opened, tmp_path, monkeypatch):
    with Postgres(fsync=False, pair=pair) as server:
        url = server.fresh()["HUNTAWAY_DATABASE"]

        def encrypted(options, **variables):
            named = {"HUNTAWAY_DATABASE": f"{url}?{options}", "HUNTAWAY_BLOBS": f"file://{tmp_path}/blobs"}
            with opened(named | variables).database.reading() as connection:
                return connection.exec_driver_sql("SELECT bool_and(ssl) FROM pg_stat_ssl").scalar_one()

        for options in ("sslmode=verify-full", "sslrootcert=system"):
            with pytest.raises(Unavailable, match="certificate verify failed"):
                encrypted(options, SSL_CERT_FILE=str(tmp_path / "other.pem"))
            assert encrypted(options, SSL_CERT_FILE=str(tmp_path / "authority.pem"))
        assert encrypted(f"sslmode=verify-full&sslrootcert={tmp_path}/authority.pem")
        monkeypatch.setattr(certifi, "where", lambda: str(tmp_path / "authority.pem"))
        assert encrypted("sslmode=verify-full")
        assert encrypted("sslmode=verify-full", SSL_CERT_FILE=str(tmp_path / "other.pem"))


def test_of_several_hosts_the_one_that_answers_is_used(variables, opened):
    named = variables("postgres")
    url = named["HUNTAWAY_DATABASE"].replace("@", f"@127.0.0.1:{free_port()},")
    with opened(named | {"HUNTAWAY_DATABASE": url}).database.reading() as connection:
        assert connection.exec_driver_sql("SELECT current_database()").scalar_one() == url.rpartition("/")[2]


def test_an_s3_server_is_trusted_by_its_own_authority_or_a_public_one(pair, tmp_path, monkeypatch):
    server = Minio()
    (folder := server.folder / ".minio" / "certs").mkdir(parents=True)
    (folder / "public.crt").write_bytes(pair.certificate)
    (folder / "private.key").write_bytes(pair.key)
    named = server.fresh()

    def stores(authority):
        url = named["HUNTAWAY_BLOBS"].replace("http:", "https:")
        blobs = S3Blobs(url, Environment.read(named | {"SSL_CERT_FILE": str(tmp_path / authority)}))
        return blobs.get(blobs.put(b"picture")) == b"picture"

    def answers():
        try:
            return stores("authority.pem")
        except Unavailable:
            return False

    server.wait = lambda: eventually(answers)
    with server:
        with pytest.raises(Unavailable, match="certificate verify failed"):
            stores("other.pem")
        with pytest.raises(InvalidInput, match="SSL_CERT_FILE"):
            stores("absent.pem")

        # The hub's client, which is httpx, would trust only the file.
        monkeypatch.setattr(certifi, "where", lambda: str(tmp_path / "authority.pem"))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "other.pem"))
        assert stores("other.pem")
        with authorities.public_ones_too():
            trusted = httpx.create_ssl_context()
        assert len(trusted.get_ca_certs()) == 2


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("s3.eu-west-1.amazonaws.com", "eu-west-1"),
        ("s3.dualstack.eu-west-1.amazonaws.com", "eu-west-1"),
        ("s3.amazonaws.com", "us-east-2"),
        ("s3.example.org", "us-east-2"),
    ],
)
def test_the_region_in_a_hosts_name_outranks_the_variable(host, region, monkeypatch):
    monkeypatch.setattr(S3Blobs, "_make_bucket", lambda _: None)  # So nothing is sent.
    blobs = S3Blobs(f"https://{host}/bucket", Environment.read(KEYS | {"AWS_REGION": "us-east-2"}))
    assert blobs._client._base_url.region == region
