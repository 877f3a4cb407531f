"""A folder into which images are put, each of which is one sighting."""

import contextlib
import hashlib
import logging
import os
import threading
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from huntaway import images
from huntaway.errors import InvalidInput, Unavailable
from huntaway.files import make_folder, write_durably
from huntaway_edge.identities import digest
from huntaway_edge.vision.crops import Crop

log = logging.getLogger(__name__)

_SHORTEST_PAUSE_SECONDS = 0.25
# A large folder is listed less often, so that listing takes no more than this share of a core.
_LISTING_SHARE = 0.05
# A file changed more lately than this may still be being written.
_SETTLING_SECONDS = 0.5


@dataclass(frozen=True)
class Image:
    path: str
    identity: str  # of its place in the folder and its content
    crop: Crop


class Folder:
    def __init__(self, path: Path) -> None:
        """A single image stands for a folder that holds only it."""
        self.path = path
        self.watchable = path.is_dir()
        self._handled: set[str] = set()
        self._ledger: Path | None = None

    def remember_in(self, ledger: Path) -> None:
        """Keep the list of handled images in a file, so that a restart does not announce them all again."""
        make_folder(ledger.parent)
        ledger.touch()
        self._ledger = ledger
        self._handled = set(ledger.read_text("ascii", "ignore").split())
        if self._handled:
            log.info("%s: passing over the images that an earlier run handled.", self.path)

    def new_images(self, stop: threading.Event, watching: bool) -> Iterator[Image]:
        """Those not yet handled. One counts as handled when the next is asked for."""
        began = time.monotonic()
        present = dict(self._listing())
        pause = max((time.monotonic() - began) / _LISTING_SHARE, _SHORTEST_PAUSE_SECONDS)
        if not present and not watching:
            log.warning("There are no images in %s.", self.path)
        self._forget_all_but(set(present))
        for mark, (path, changed) in present.items():
            if stop.is_set():
                return
            if mark in self._handled or (watching and abs(time.time() - changed) < _SETTLING_SECONDS):
                continue
            try:
                image = self._read(path, changed)
            except (InvalidInput, OSError) as error:
                log.warning("Passing over %s: %s", path, getattr(error, "strerror", error))
            else:
                yield image
            self._remember(mark)
        if watching:
            stop.wait(pause)

    def _listing(self) -> Iterator[tuple[str, tuple[Path, float]]]:
        """For each image, a mark that changes when the file does, its path and its time."""
        if not self.path.exists():
            raise Unavailable(f"{self.path} has gone.")
        for path in files_in(self.path, images.SUFFIXES) if self.watchable else [self.path]:
            with contextlib.suppress(OSError):
                found = path.stat()
                yield digest(self._inner(path), found.st_size, found.st_mtime_ns), (path, found.st_mtime)

    def _read(self, path: Path, changed: float) -> Image:
        if not path.is_file():
            raise InvalidInput("It is not a regular file.")
        with path.open("rb") as file:
            data = file.read(images.MAX_BYTES + 1)
        crop = Crop(images.decode(data, images.PREVIEW_SIDE), datetime.fromtimestamp(changed, UTC))
        identity = digest(self._inner(path), hashlib.sha256(data).hexdigest())
        return Image(printable(path), identity, crop)

    def _inner(self, path: Path) -> str:
        return str(path).removeprefix(str(self.path))

    def _remember(self, mark: str) -> None:
        self._handled.add(mark)
        # If the disk is full, a restart handles the image again, and the server knows it by its id.
        if self._ledger:
            with contextlib.suppress(OSError), self._ledger.open("a") as file:
                file.write(f"\n{mark}")

    def _forget_all_but(self, present: set[str]) -> None:
        """An empty folder may be a share that is not mounted, so it proves nothing."""
        if present and len(self._handled) > 2 * len(present):
            self._handled &= present
            if self._ledger:
                with contextlib.suppress(OSError):
                    write_durably(self._ledger, "\n".join(self._handled).encode())


def printable(path: Path | str) -> str:
    """A file's name need not be valid UTF-8, but a message's text must."""
    return os.fsencode(path).decode(errors="replace")


def files_in(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """At any depth, in order, without hidden ones."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            path = Path(parent, name)
            if not name.startswith(".") and path.suffix.lower() in suffixes:
                yield path
