"""Writing an export."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Protocol

from huntaway.errors import Conflict, InvalidInput

# An export has this file, and an import reads it without being asked.
LABELS_FILE = "labels.csv"
CLASSES_FILE = "classes.txt"


class FilePart(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def chunk(self) -> bytes: ...


def write_files(folder: Path, parts: Iterable[FilePart]) -> int:
    """Returns how many files there were."""
    count = 0
    for relative, group in groupby(parts, lambda part: part.path):
        path = folder / relative
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InvalidInput(f"The server sent a file, {relative!r}, that lies outside the export.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.writelines(part.chunk for part in group)
        count += 1
    return count


def check_free(path: Path) -> None:
    """An export never replaces anything but an empty folder."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise Conflict(f"{path} exists already. Remove it, or export to another name.")


@contextlib.contextmanager
def staging(target: Path) -> Iterator[Path]:
    """A scratch folder beside the target, so that an export that breaks off leaves nothing half written."""
    check_free(target)
    parent = target.absolute().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".partial-") as scratch:
        yield Path(scratch)
