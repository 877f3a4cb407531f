"""The one way that a folder of people's files is listed: by import, by the edge and by `simulate`."""

import os
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

# A pattern for the names that operating systems and file servers give their thumbnails, bins and snapshots.
SYSTEM_NAMES = (
    r"\.|(?:__MACOSX|\$RECYCLE\.BIN|RECYCLER|System Volume Information|lost\+found|LOST\.DIR"
    r"|Network Trash Folder|@eaDir|@tmp|@Recycle|@Recently-Snapshot|@Transcode|#recycle|[#~]snapshot"
    r"|THMBNL)(?:/|$)"
)
# By content these would pass for pictures of their own: cameras' thumbnails and small copies of videos,
# raw files with a preview inside, and copies that are still under way.
_COPIES = r"\.(?:thm|lrv|lrf|arw|cr2|cr3|dng|nef|nrw|pef|srw|crdownload|filepart|part|partial|tmp)$"
_LITTER = re.compile(f"(?:^|/)(?:{SYSTEM_NAMES})|{_COPIES}", re.IGNORECASE)
_NAMES_SHOWN = 5


@dataclass
class Listing:
    # By path relative to the folder, with "/" between the parts.
    files: dict[str, Path] = field(default_factory=dict)
    # Litter, and second ways to what is listed already. A folder is named, and not what it holds.
    passed_over: list[str] = field(default_factory=list)
    # A line for each folder that cannot be read.
    problems: list[str] = field(default_factory=list)


def walk(folder: Path) -> Listing:
    """Each file below the folder, once, in order of name. Links are followed, but never upwards."""
    listing, root = Listing(), Path(os.path.realpath(folder))
    visited = set(root.parents)
    waiting = deque([(folder, root, "")])
    while waiting:
        path, real, prefix = waiting.popleft()
        if real in visited:
            listing.passed_over.append(prefix)
            continue
        visited.add(real)
        try:
            with os.scandir(path) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            listing.problems.append(f"{as_text(path)}: {error.strerror}.")
            continue
        subfolders = []
        for entry in entries:
            target = Path(os.path.realpath(entry)) if entry.is_symlink() else None
            # These functions of os.path, unlike Path's, never raise.
            is_folder = os.path.isdir(target) if target else entry.is_dir()  # noqa: PTH112
            name = prefix + as_text(entry.name) + "/" * is_folder
            if is_litter(name):
                listing.passed_over.append(name)
            elif is_folder and target:
                # Last, so that a folder with two ways to it is listed under its own name.
                waiting.append((path / entry.name, target, name))
            elif is_folder:
                subfolders.append((path / entry.name, real / entry.name, name))
            elif target and target.parent == real and os.path.isfile(target) and not is_litter(target.name):  # noqa: PTH113
                listing.passed_over.append(name)  # such as a recorder's link to its latest picture
            else:
                listing.files[name] = path / entry.name
        waiting.extendleft(reversed(subfolders))
    return listing


def is_litter(path: str) -> bool:
    """Whether it is no picture of the user's, whatever it holds. A folder's relative path ends with "/"."""
    return _LITTER.search(path) is not None


def as_text(path: str | Path) -> str:
    """A path that can be sent and shown, and told from others, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def some_of(names: Sequence[str]) -> str:
    """For a message: the first few, and how many more."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
