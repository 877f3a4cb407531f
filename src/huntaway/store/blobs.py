"""Images and models, named by the SHA-256 of their content."""

import hashlib
from pathlib import Path
from typing import Protocol

from huntaway.errors import NotFound, Unavailable
from huntaway.files import write_durably


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Blobs(Protocol):
    def put(self, data: bytes) -> str:
        """Store the bytes durably, and return their digest."""

    def get(self, digest: str) -> bytes:
        """Raises NotFound if there is no such blob."""

    def has(self, digest: str) -> bool: ...

    def delete(self, digest: str) -> None:
        """Harmless if there is no such blob."""


class FolderBlobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, data: bytes) -> str:
        digest = digest_of(data)
        path = self._path(digest)
        try:
            if not path.exists():
                write_durably(path, data)
        except OSError as error:
            raise Unavailable(f"Cannot write to {self._folder}: {error.strerror}.") from error
        return digest

    def get(self, digest: str) -> bytes:
        try:
            return self._path(digest).read_bytes()
        except FileNotFoundError:
            raise NotFound(f"The file {digest} is missing from {self._folder}.") from None

    def has(self, digest: str) -> bool:
        return self._path(digest).exists()

    def delete(self, digest: str) -> None:
        self._path(digest).unlink(missing_ok=True)

    def _path(self, digest: str) -> Path:
        name = bytes.fromhex(digest).hex()  # so that it can never be a path
        return self._folder / name[:2] / name
