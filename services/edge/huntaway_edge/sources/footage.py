"""What the sources of frames have in common."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import av
from av.container import InputContainer

from huntaway.errors import InvalidInput
from huntaway_edge.vision.frames import Frame

# 8K. FFmpeg refuses a larger frame before it allocates room for it.
_MOST_PIXELS = 8192 * 4608


class Footage(Protocol):
    def frames(self, stop: threading.Event, dropped: Callable[[], None]) -> Iterator[Frame]:
        """Until the footage ends or `stop` is set. Raises a HuntawayError if it breaks off."""

    @property
    def identity(self) -> str:
        """What sightings' ids are made from: the same whenever the pictures are, and otherwise unique."""


def video_packets(container: InputContainer) -> Iterator["av.Packet[av.VideoStream]"]:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        raise InvalidInput("It has no video that can be decoded.")
    # A decoder's threads each hold back a frame, and cost more in all. Each source has a thread already.
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(_MOST_PIXELS)}
    return container.demux(stream)


def pictures_in(packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
    """None, if the packet is damaged: the picture heals at the next key frame."""
    try:
        return packet.decode()
    except av.InvalidDataError:
        return []


def thinned(frames: Iterable[Frame], rate: float) -> Iterator[Frame]:
    """At most `rate` frames a second, on average, with some slack for uneven timing."""
    due = -math.inf
    for frame in frames:
        if frame.seconds >= due:
            due = max(due, frame.seconds - 0.75 / rate) + 1 / rate
            yield frame
