"""A video file, read as fast as it can be looked at."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import av

from huntaway.errors import InvalidInput
from huntaway_edge.sources.footage import pictures_in, thinned, video_packets
from huntaway_edge.vision.frames import Frame

_IDENTIFYING_BYTES = 2**20
# FFmpeg would play a text file as a terminal's screen, and a playlist would have it open other files.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash"}
_ASSUMED_FRAME_RATE = 25


class VideoFile:
    def __init__(self, path: Path, frame_rate: float) -> None:
        """Raises InvalidInput unless the file has a frame."""
        self._path = path
        self._frame_rate = frame_rate
        with path.open("rb") as file:
            start = file.read(_IDENTIFYING_BYTES)
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _IDENTIFYING_BYTES, 0))
            self.identity = f"{hashlib.sha256(start + file.read()).hexdigest()} {size}"
        with contextlib.suppress(InvalidInput):
            if next(self._every_frame(), None):
                return
        raise InvalidInput(f"{path} is not a video, or is too damaged to play.")

    def frames(self, stop: threading.Event, dropped: Callable[[], None]) -> Iterator[Frame]:
        for frame in thinned(self._every_frame(), self._frame_rate):
            if stop.is_set():
                return
            yield frame

    def _every_frame(self) -> Iterator[Frame]:
        seconds, previous_stamp = 0.0, None
        try:
            # The prefix keeps a colon in the name from being read as a protocol.
            with av.open(f"file:{self._path.absolute()}", metadata_errors="replace") as container:
                if container.format.name in _NOT_VIDEO:
                    return
                for packet in video_packets(container):
                    usual_step = 1 / float(packet.stream.guessed_rate or _ASSUMED_FRAME_RATE)
                    for picture in pictures_in(packet):
                        stamp = picture.time if picture.pts is not None else 0
                        if previous_stamp is not None:
                            # Raw streams have no timestamps, and those of joined recordings start again.
                            seconds += stamp - previous_stamp if stamp > previous_stamp else usual_step
                        previous_stamp = stamp
                        yield Frame(picture, round(seconds, 6))
        except av.FFmpegError as error:
            raise InvalidInput(f"{self._path} breaks off after {seconds:.1f} s: {error.strerror}.") from None
