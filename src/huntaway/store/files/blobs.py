"""Images and models, named by the SHA-256 of their content."""

import contextlib
import hashlib
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from huntaway.errors import NotFound, Unavailable
from huntaway.files import make_folder, sync_folder, write_all_durably

T = TypeVar("T")

# Files are refused while this much of the disk is still free, so that labels can be stored and samples shed.
RESERVE_BYTES = 256 * 2**20
_LARGE_UPLOAD_BYTES = 32 * 2**20
# A partial file that is older than this was left by a crash.
_SECONDS_TO_WRITE = 3_600


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def name_of(digest: str) -> str:
    """Where a blob lies within its folder, bucket or backup."""
    name = bytes.fromhex(digest).hex()  # so that it can never be a path
    return f"{name[:2]}/{name}"


class Blobs(ABC):
    """Any method raises Unavailable if the store is away or full."""

    def put(self, data: bytes) -> str:
        """Store the bytes durably, and return their digest."""
        digest = digest_of(data)
        self.put_all({digest: data})
        return digest

    @abstractmethod
    def put_all(self, files: Mapping[str, bytes]) -> None:
        """Store the files, given by digest, durably, replacing damaged ones. Quicker than one by one."""

    @abstractmethod
    def get(self, digest: str) -> bytes:
        """Raises NotFound if there is no such blob."""

    def get_intact(self, digest: str) -> bytes:
        """For a model, whose damage would not show. A damaged one is as good as lost."""
        if digest_of(data := self.get(digest)) != digest:
            raise NotFound(f"The stored file {digest} is damaged.")
        return data

    def shortage(self) -> str:
        """A sentence, if the store is known to be out of room."""
        return ""

    def get_all(self, digests: Collection[str]) -> dict[str, bytes]:
        """Those of the blobs that exist, by digest."""
        found = zip(digests, self._each(self._get_if_there, digests), strict=True)
        return {digest: data for digest, data in found if data is not None}

    @abstractmethod
    def has(self, digest: str) -> bool: ...

    @abstractmethod
    def delete(self, digest: str) -> None:
        """For `garbage` alone, which knows when it is safe. Harmless if there is no such blob."""

    def delete_all(self, digests: Collection[str]) -> None:
        self._each(self.delete, digests)

    def _each(self, call: Callable[[str], T], digests: Collection[str]) -> list[T]:
        return [call(digest) for digest in digests]

    def _get_if_there(self, digest: str) -> bytes | None:
        try:
            return self.get(digest)
        except NotFound:
            return None


class FolderBlobs(Blobs):
    def __init__(self, folder: Path, reserve_bytes: int = RESERVE_BYTES) -> None:
        self._folder, self._reserve_bytes = folder, reserve_bytes
        self._scratch = folder / "partial"
        for partial in self._scratch.glob(".partial-*"):
            with contextlib.suppress(OSError):
                if partial.stat().st_mtime < time.time() - _SECONDS_TO_WRITE:
                    partial.unlink()

    def put_all(self, files: Mapping[str, bytes]) -> None:
        paths = {self._path(digest): data for digest, data in files.items()}
        with self._translated_errors():
            new = {
                path: data
                for path, data in paths.items()
                if not (path.exists() and path.read_bytes() == data)
            }
            if new:
                self._check_room(sum(map(len, new.values())))
                write_all_durably(new, self._scratch)
            # Whoever wrote these may have been killed before their names were on disk.
            for folder in {path.parent for path in paths.keys() - new.keys()}:
                sync_folder(folder)

    def get(self, digest: str) -> bytes:
        with self._translated_errors():
            try:
                return self._path(digest).read_bytes()
            except FileNotFoundError:
                raise NotFound(f"The file {digest} is missing from {self._folder}.") from None

    def has(self, digest: str) -> bool:
        with self._translated_errors():
            return self._path(digest).exists()

    def delete(self, digest: str) -> None:
        with self._translated_errors():
            self._path(digest).unlink(missing_ok=True)

    def shortage(self) -> str:
        try:
            with self._translated_errors():
                self._check_room(_LARGE_UPLOAD_BYTES)
        except Unavailable as error:
            return str(error)
        return ""

    def _path(self, digest: str) -> Path:
        return self._folder / name_of(digest)

    def _check_room(self, size: int) -> None:
        make_folder(self._folder)
        free = shutil.disk_usage(self._folder).free
        if free - size < self._reserve_bytes:
            raise Unavailable(
                f"The disk of {self._folder} is full: {free >> 20:,} MB is left. "
                "No image or release is stored until you make room."
            )

    @contextlib.contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(f"The folder {self._folder} cannot be used: {error.strerror}.") from error
