"""Whose certificates an outside server may show: a public authority's, or one's from SSL_CERT_FILE."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import certifi

from huntaway.environment import Environment
from huntaway.errors import InvalidInput


@contextlib.contextmanager
def bundle(own: Path | None) -> Iterator[str]:
    """The path of one PEM file that holds them all, while the block lasts."""
    if own is None:
        yield certifi.where()
        return
    if not own.is_file() or b"CERTIFICATE-----" not in (added := own.read_bytes()):
        raise InvalidInput(f"SSL_CERT_FILE is {own}, which is not a file of certificates in PEM form.")
    with tempfile.NamedTemporaryFile(suffix=".pem") as file:
        file.write(Path(certifi.where()).read_bytes() + b"\n" + added)
        file.flush()
        yield file.name


@contextlib.contextmanager
def public_ones_too() -> Iterator[None]:
    """For a library that reads SSL_CERT_FILE itself, and would then trust nothing else."""
    if (own := Environment.read().own_authorities) is None:
        yield
        return
    with bundle(own) as path:
        os.environ["SSL_CERT_FILE"] = path
        try:
            yield
        finally:
            os.environ["SSL_CERT_FILE"] = str(own)
