"""A live camera: an RTSP or MJPEG stream, a snapshot URL or a webcam."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import av

from huntaway.errors import Unavailable
from huntaway_edge.addresses import Address
from huntaway_edge.settings import SourceSettings
from huntaway_edge.sources.footage import open_container, pictures_in, thinned, video_stream
from huntaway_edge.sources.newest import newest
from huntaway_edge.vision.frames import Frame

SCHEMES = ("rtsp", "rtsps", "http", "https")
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    # Sound that went on arriving would hide a frozen picture from the time-out.
    "allowed_media_types": "video",
    # A camera's answer must not be able to make FFmpeg open local files.
    "protocol_whitelist": "http,https,rtsp,rtsps,rtp,tcp,tls",
    # By default FFmpeg probes five seconds of a stream before it gives the first frame.
    "analyzeduration": "100000",
    "fpsprobesize": "0",
}
_LATE_SECONDS = 0.75
# A read that takes this long has waited for the camera, so nothing was queued up.
_WAITED_SECONDS = 0.025


@dataclass(frozen=True)
class Camera:
    location: str = field(repr=False)
    settings: SourceSettings
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)
    _began: float = field(default_factory=time.monotonic)

    @classmethod
    def at(cls, address: Address, settings: SourceSettings) -> "Camera":
        return cls(address.url_with_login, settings, options=_STREAM_OPTIONS)

    @classmethod
    def webcam(cls, device: str, settings: SourceSettings) -> "Camera":
        return cls(device, settings, format="v4l2")

    def frames(self, stop: threading.Event, dropped: Callable[[], None]) -> Iterator[Frame]:
        every = (Frame(picture, time.monotonic() - self._began) for picture in self._pictures(stop, dropped))
        return newest(thinned(every, self.settings.max_frame_rate), stop, dropped)

    def _pictures(self, stop: threading.Event, dropped: Callable[[], None]) -> Iterator[av.VideoFrame]:
        """An address that gives one picture and hangs up is a snapshot URL, and is asked again."""
        while not stop.is_set():
            asked, count = time.monotonic(), 0
            for picture in self._connection(dropped):
                count += 1
                yield picture
            if count != 1:
                raise Unavailable("The camera closed the connection." if count else "It sent no picture.")
            stop.wait(asked + self.settings.snapshot_seconds - time.monotonic())

    def _connection(self, dropped: Callable[[], None]) -> Iterator[av.VideoFrame]:
        timeout = self.settings.timeout_seconds
        silence = Unavailable(f"No picture came for {timeout:g} s.")
        try:
            with open_container(self.location, self.options, self.format, timeout) as container:
                deadline = time.monotonic() + timeout
                for packet in keeping_up(container.demux(video_stream(container)), dropped):
                    for picture in pictures_in(packet):
                        yield picture
                        deadline = time.monotonic() + timeout
                    if time.monotonic() > deadline:
                        raise silence
        except av.ExitError:
            raise silence from None
        except av.FFmpegError as error:
            # The error's own text holds the URL, password and all.
            raise Unavailable(f"The camera cannot be read: {error.strerror}.") from None


def keeping_up(
    packets: Iterator["av.Packet[av.VideoStream]"],
    dropped: Callable[[], None],
    clock: Callable[[], float] = time.monotonic,
) -> Iterator["av.Packet[av.VideoStream]"]:
    """When decoding falls behind, packets queue up in the network. Skip them, up to the next key frame."""
    least_delay, skipping = float("inf"), False
    while True:
        asked = clock()
        if (packet := next(packets, None)) is None:
            return
        late = False
        if packet.pts is not None and packet.time_base:
            now = clock()
            delay = now - float(packet.pts * packet.time_base)
            least_delay = min(least_delay, delay)
            late = delay > least_delay + _LATE_SECONDS
            if late and now - asked > _WAITED_SECONDS:
                # There is no queue: the camera's clock has jumped, or runs slow.
                least_delay, late = delay, False
        skipping = not packet.is_keyframe and (skipping or late)
        if skipping:
            dropped()
        else:
            yield packet
