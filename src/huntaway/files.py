"""Writing a file so that a power cut leaves either the old content or the new."""

import contextlib
import ctypes
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

# From this many files on, one flush of the whole file system is quicker than two for each file.
_MANY = 4


def write_durably(path: Path, data: bytes) -> None:
    """Replace the file at once, readable by its owner alone, and return when it is on disk."""
    write_all_durably({path: data}, path.parent)


def write_all_durably(files: Mapping[Path, bytes], scratch: Path) -> None:
    """As `write_durably`. A crash can leave ".partial-" files in `scratch`, a folder on the same disk."""
    together = len(files) >= _MANY and sys.platform == "linux"
    folders = {path.parent for path in files}
    for folder in (scratch, *folders):
        make_folder(folder)
    partials: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            descriptor, name = tempfile.mkstemp(dir=scratch, prefix=".partial-")
            partials[path] = Path(name)
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                if not together:
                    file.flush()
                    os.fsync(descriptor)
        if together:
            _sync_file_system(scratch)
        for path in files:
            partials[path].replace(path)
            del partials[path]
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)
    if together:
        _sync_file_system(scratch)
    else:
        for folder in folders:
            sync_folder(folder)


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
