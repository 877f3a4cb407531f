"""From what the user typed to the source that it means."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from huntaway import images, names
from huntaway.errors import InvalidInput, NotFound
from huntaway_edge.addresses import Address, is_url, redacted
from huntaway_edge.settings import SourceSettings
from huntaway_edge.sources.camera import SCHEMES, Camera
from huntaway_edge.sources.folder import Folder, files_in, printable
from huntaway_edge.sources.footage import Footage
from huntaway_edge.sources.simulated import Conveyor
from huntaway_edge.sources.video_file import VideoFile
from huntaway_edge.vision.cascade import Cascade

_WEBCAM = re.compile(r"(?:/dev/video)?(\d{1,2})|/dev/v4l/.+")
_STILL_SUFFIXES = images.SUFFIXES - {".gif"}
_VIDEO_SUFFIXES = {".mp4", ".m4v", ".mkv", ".mov", ".avi", ".webm", ".ts", ".mts", ".mpg", ".h264", ".dav"}
# Leaves room for a number that tells two of one name apart.
_LONGEST_NAME = names.MAX_NAME_LENGTH - 8


@dataclass(frozen=True)
class Source:
    name: str
    task: str
    settings: SourceSettings
    pictures: Footage | Folder

    @property
    def simulated(self) -> bool:
        return isinstance(self.pictures, Conveyor)

    @property
    def live(self) -> bool:
        """Its pictures will not wait."""
        return isinstance(self.pictures, Camera | Conveyor)


def open_sources(every: Sequence[SourceSettings]) -> list[Source]:
    """Check each source and its cascade, and give each a name of its own. No camera is contacted."""
    every = [each for settings in every for each in _unpacked(settings)]
    for cascade in {settings.cascade for settings in every if settings.cascade}:
        Cascade(cascade)
    given = [settings.name for settings in every if settings.name]
    if twice := [name for name in given if given.count(name) > 1]:
        raise InvalidInput(f"Two sources are named {twice[0]!r}. Give each a name of its own.")
    sources, taken = [], set(given)
    for settings in every:
        natural_name, pictures = _open(settings)
        name = settings.name or _free(printable(natural_name)[:_LONGEST_NAME], taken)
        taken.add(name)
        usual_task = names.SIMULATED_TASK if isinstance(pictures, Conveyor) else names.DEFAULT_TASK
        sources.append(Source(name, settings.task or usual_task, settings, pictures))
    return sources


def _unpacked(settings: SourceSettings) -> list[SourceSettings]:
    """A folder that holds videos and no still images stands for those videos."""
    folder = Path(settings.input)
    if is_url(settings.input) or settings.input == names.SIMULATED_SOURCE or not folder.is_dir():
        return [settings]
    if any(files_in(folder, _STILL_SUFFIXES)) or not any(files_in(folder, _VIDEO_SUFFIXES)):
        return [settings]
    videos = files_in(folder, _VIDEO_SUFFIXES | {".gif"})
    return [settings.model_copy(update={"input": str(video), "name": None}) for video in videos]


def _free(name: str, taken: set[str]) -> str:
    candidates = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _open(settings: SourceSettings) -> tuple[str, Footage | Folder]:
    text, path = settings.input, Path(settings.input)
    if is_url(text):
        address = Address.parse(text, SCHEMES)
        if settings.password is not None:
            address = dataclasses.replace(address, password=settings.password)
        return address.name, Camera.at(address, settings)
    if text == names.SIMULATED_SOURCE:
        return text, Conveyor()
    if path.is_dir() or (path.is_file() and path.suffix.lower() in _STILL_SUFFIXES):
        if settings.cascade or settings.region or settings.zones or settings.masks:
            raise InvalidInput(
                f"The images in {path} are classified whole, so it takes no cascade, region, zone or mask."
            )
        return path.resolve().name or text, Folder(path)
    if path.is_file():
        return path.name, VideoFile(path, settings.max_frame_rate)
    if webcam := _WEBCAM.fullmatch(text):
        device = f"/dev/video{webcam[1]}" if webcam[1] else text
        return Path(device).name, Camera.webcam(device, settings)
    raise NotFound(
        f"There is no file or folder {redacted(text)}. A camera's address starts with rtsp:// or http://."
    )
