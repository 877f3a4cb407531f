"""What the sources of frames have in common."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol

import av
from av.container import InputContainer

from huntaway.errors import InvalidInput
from huntaway_edge.vision.frames import Frame

# 8K. FFmpeg refuses a larger frame before it allocates room for it.
_MOST_PIXELS = 8192 * 4608
# Recorders write tags in any encoding. av 18 has to be told to bear with that, and av 19 has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
# A pixel that is said to be wider or narrower than this is a mistake in the header.
_WIDEST_PIXEL = 4


class Footage(Protocol):
    def frames(self, stop: threading.Event, dropped: Callable[[], None]) -> Iterator[Frame]:
        """Until the footage ends or `stop` is set. Raises a HuntawayError if it breaks off."""

    @property
    def identity(self) -> str:
        """What sightings' ids are made from: the same whenever the pictures are, and otherwise unique."""


def open_container(
    file: Any, options: Mapping[str, str], kind: str | None = None, timeout: float | None = None
) -> InputContainer:
    """`file` is a URL, or has a `read` method. Without the `kind` of format, content decides."""
    container: InputContainer = av.open(
        file, "r", format=kind, container_options=dict(options), timeout=timeout, **_ANY_TAGS
    )
    return container


def video_stream(container: InputContainer) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        raise InvalidInput("It has no video that can be decoded.")
    # A decoder's threads each hold back a frame, and cost more in all. Each source has a thread already.
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(_MOST_PIXELS)}
    return stream


def pixel_aspect(stream: av.VideoStream) -> float:
    """A pixel's width over its height. Many recorders squeeze the picture to save room."""
    aspect = float(stream.sample_aspect_ratio or 1)
    return aspect if 1 / _WIDEST_PIXEL <= aspect <= _WIDEST_PIXEL else 1


def pictures_in(packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
    """None, if the packet is damaged: the picture heals at the next key frame."""
    try:
        return packet.decode()
    except av.FFmpegError:  # Each decoder has its own codes for damage.
        return []


def thinned(frames: Iterable[Frame], rate: float) -> Iterator[Frame]:
    """At most `rate` frames a second, on average, with some slack for uneven timing."""
    due = -math.inf
    for frame in frames:
        if frame.seconds >= due:
            due = max(due, frame.seconds - 0.75 / rate) + 1 / rate
            yield frame
