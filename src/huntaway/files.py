"""Writing a file so that a power cut leaves either the old content or the new."""

import contextlib
import ctypes
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

# From this many files on, one flush of the whole file system is quicker than two for each file.
_MANY = 4


def write_durably(path: Path, data: bytes) -> None:
    """Replace the file at once, readable by its owner alone, and return when it is on disk."""
    with writing_durably(path) as file:
        file.write(data)


@contextlib.contextmanager
def writing_durably(path: Path, scratch: Path | None = None) -> Iterator[IO[bytes]]:
    """As `write_durably`, with what the block writes.

    A crash can leave a ".partial-" file beside it, or else in `scratch`, a folder on the same disk.
    """
    make_folder(path.parent)
    with _partial(scratch or path.parent) as partial:
        with _create(partial) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    sync_folder(path.parent)


def write_all_durably(files: Mapping[Path, bytes], scratch: Path) -> None:
    """As `writing_durably` for each, and for many small files ten times as quick."""
    make_folder(scratch)
    if len(files) < _MANY or sys.platform != "linux":
        for path, data in files.items():
            with writing_durably(path, scratch) as file:
                file.write(data)
        return
    for folder in {path.parent for path in files}:
        make_folder(folder)
    with contextlib.ExitStack() as stack:
        partials = {path: stack.enter_context(_partial(scratch)) for path in files}
        for path, partial in partials.items():
            with _create(partial) as file:
                file.write(files[path])
        _sync_file_system(scratch)
        for path, partial in partials.items():
            partial.replace(path)
    _sync_file_system(scratch)


def make_folder(folder: Path) -> None:
    """Create the folder and its parents, private to their owner, so that they survive a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Put the folder's list of names on disk."""
    with _opened(folder) as descriptor:
        os.fsync(descriptor)


@contextlib.contextmanager
def _partial(folder: Path) -> Iterator[Path]:
    """A name for a new file, which is removed if the block fails."""
    path = folder / f".partial-{secrets.token_hex(12)}"
    try:
        yield path
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _create(path: Path) -> IO[bytes]:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")


def _sync_file_system(folder: Path) -> None:
    with _opened(folder) as descriptor:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
