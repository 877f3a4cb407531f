"""A folder of images and videos. Its images are read in order, and each video is played."""

import contextlib
import hashlib
import logging
import mimetypes
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from huntaway import images
from huntaway.errors import InvalidInput, Unavailable
from huntaway.files import make_folder, write_durably
from huntaway.folder_walk import Listing, as_text, some_of, walk
from huntaway_edge.identities import digest
from huntaway_edge.sources.video_file import VideoFile, is_video
from huntaway_edge.vision.crops import Crop

log = logging.getLogger(__name__)

_SHORTEST_PAUSE_SECONDS = 0.25
# A large folder is listed less often, so that listing takes no more than this share of a core.
_LISTING_SHARE = 0.05
# A file changed more lately than this may still be being written. A recorder writes a video in bursts.
_IMAGE_SETTLING_SECONDS, _VIDEO_SETTLING_SECONDS = 0.5, 10
# One JPEG straight after another. A photo may have a few, as for its depth; bare MJPEG has more.
_JPEG_JOINT, _MOST_JOINTS, _JOINT_BYTES = b"\xff\xd9\xff\xd8", 4, 2**23


@dataclass(frozen=True)
class Image:
    path: str
    identity: str  # of its place in the folder and its content
    crop: Crop  # all of it, shrunk
    timed: bool  # its time is the camera's, and not only the file's
    file: Path
    mark: str

    def full(self, longest_side: int | None = None) -> images.Pixels:
        """Read again, as few stills are needed at full size. If the file has gone, what was read of it."""
        if max(self.crop.pixels.shape) >= images.PREVIEW_SIDE:
            with contextlib.suppress(InvalidInput, OSError):
                return images.decode(images.start_of(self.file, images.MAX_BYTES + 1), longest_side)
        return self.crop.pixels


class Folder:
    def __init__(self, path: Path, frame_rate: float) -> None:
        """A single image stands for a folder that holds only it. `frame_rate` is for its videos."""
        self.path = path
        self._frame_rate = frame_rate
        self._handled: set[str] = set()
        self._in_hand: set[str] = set()
        self._ledger: Path | None = None
        self._mentioned: set[str] | None = None

    @cached_property
    def has_videos(self) -> bool:
        return any(path.is_file() and not is_still(path) and is_video(path) for path in self.files())

    @cached_property
    def watchable(self) -> bool:
        """A folder of videos alone is a recording, and ends."""
        return self.path.is_dir() and (any(map(is_still, self.files())) or not self.has_videos)

    def remember_in(self, ledger: Path) -> None:
        """Keep the list of handled files in a file, so that a restart does not announce them all again."""
        make_folder(ledger.parent)
        ledger.touch()
        self._ledger = ledger
        self._handled = set(ledger.read_text("ascii", "ignore").split())
        if self._handled:
            log.info("%s: passing over the files that an earlier run handled.", self.path)

    def new_files(self, stop: threading.Event, watching: bool) -> Iterator[Image | VideoFile]:
        """Those not yet handled. A video is handled when the next is asked for, and an image by `done`."""
        began = time.monotonic()
        listing = self._listing()
        present = dict(self._marks(listing))
        pause = max((time.monotonic() - began) / _LISTING_SHARE, _SHORTEST_PAUSE_SECONDS)
        self._forget_all_but(set(present))
        others = listing.passed_over if self._mentioned is None else []
        for problem in sorted(set(listing.problems) - (self._mentioned or set())):
            log.warning("Passing over %s", problem)
        self._mentioned, found = set(listing.problems), False
        for mark, (name, changed) in present.items():
            if stop.is_set():
                return
            path = listing.files[name]
            if mark in self._handled or mark in self._in_hand:
                continue
            if watching and _is_being_written(path, changed):
                continue
            try:
                if (read := self._read(path, changed, mark)) is None:
                    others.append(name)
            except (InvalidInput, OSError) as error:
                log.warning("Passing over %s: %s", as_text(path), getattr(error, "strerror", error))
                read = None
            if isinstance(read, Image):
                self._in_hand.add(mark)
            if read:
                found = True
                yield read
            if not read or (isinstance(read, VideoFile) and not stop.is_set()):
                self._remember(mark)
        if others:
            log.info("%s: passed over, as not images or videos: %s.", as_text(self.path), some_of(others))
        if watching:
            stop.wait(pause)
        elif not found:
            log.warning("There are no images or videos in %s.", as_text(self.path))

    def done(self, image: Image) -> None:
        self._in_hand.discard(image.mark)
        self._remember(image.mark)

    def start_again(self) -> None:
        """Images that were given out, and are not done, are new again."""
        self._in_hand.clear()

    def _listing(self) -> Listing:
        if not self.path.exists():
            raise Unavailable(f"{as_text(self.path)} has gone.")
        return walk(self.path) if self.path.is_dir() else Listing({as_text(self.path.name): self.path})

    def files(self) -> list[Path]:
        return list(self._listing().files.values())

    def _marks(self, listing: Listing) -> Iterator[tuple[str, tuple[str, float]]]:
        """For each file, a mark that changes when the file does, its name and its time."""
        for name, path in listing.files.items():
            try:
                found = path.stat()
            except OSError as error:
                listing.problems.append(f"{as_text(path)}: {error.strerror}.")
            else:
                yield digest(self._inner(path), found.st_size, found.st_mtime_ns), (name, found.st_mtime)

    def _read(self, path: Path, changed: float, mark: str) -> Image | VideoFile | None:
        """None for a file that neither is nor claims to be an image or a video."""
        if not path.is_file():
            raise InvalidInput("It is not a regular file.")
        if not is_still(path):
            with contextlib.suppress(InvalidInput):
                return VideoFile(path, self._frame_rate)
            if (mimetypes.guess_type(path.name)[0] or "").startswith("video/"):
                raise InvalidInput("It is not a video, or is too damaged to play.")
            return None
        with path.open("rb") as file:
            data = file.read(images.MAX_BYTES + 1)
        pixels = images.decode(data, images.PREVIEW_SIDE)
        taken = images.capture_time(data)
        crop = Crop(pixels, taken or datetime.fromtimestamp(changed, UTC))
        identity = digest(self._inner(path), hashlib.sha256(data).hexdigest())
        return Image(as_text(path), identity, crop, taken is not None, path, mark)

    def _inner(self, path: Path) -> str:
        return str(path).removeprefix(str(self.path))

    def _remember(self, mark: str) -> None:
        self._handled.add(mark)
        # If the disk is full, a restart handles the file again, and the server knows it by its id.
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


def is_still(path: Path) -> bool:
    """Whether the file is one image, or a damaged one. An animated GIF and bare MJPEG are videos."""
    start, named = images.start_of(path), images.named_as_image(path)
    if start.startswith(b"GIF8"):
        return not is_video(path)
    if not images.has_signature(start):
        return named and not (start and is_video(path))
    return named or images.start_of(path, _JOINT_BYTES).count(_JPEG_JOINT) <= _MOST_JOINTS


def _is_being_written(path: Path, changed: float) -> bool:
    age = abs(time.time() - changed)
    return age < _IMAGE_SETTLING_SECONDS or (age < _VIDEO_SETTLING_SECONDS and not is_still(path))
