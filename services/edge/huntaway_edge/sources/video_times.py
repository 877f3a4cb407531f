"""When a video file was recorded, and how far into it each picture is."""

import contextlib
from datetime import UTC, datetime, timedelta

import av
from av.container import InputContainer
from av.format import Flags

_ASSUMED_FRAME_RATE = 25
# These keep only the times at which pictures are decoded. FFmpeg's guess at the others is out of order.
_DECODING_TIMES_ONLY = ("avi", "asf")
# A timestamp this far behind the latest is no mere disorder: another recording has been joined on.
_RESTART_SECONDS, _RESTART_STEPS = 0.5, 4
_LEAST_STEP_SECONDS = 0.001
# The best first. A phone's own tag keeps the time of recording when the video is trimmed or sent.
_TIME_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date")
# A recorder that has no clock writes 1904 or 1970.
_EARLIEST_YEAR = 1971


class Timeline:
    """Turns a stream's timestamps, which may be missing, jumbled or start again, into rising seconds."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.seconds = 0.0
        # A bare stream's rate is in its own headers, and FFmpeg's guess can be twice that.
        bare = Flags.no_timestamps in Flags(container.format.flags)
        stated = stream.codec_context.framerate if bare else None
        self.step = 1 / float(stated or stream.guessed_rate or _ASSUMED_FRAME_RATE)
        self._tick = float(stream.time_base or 0)
        self._by_decoding_time = container.format.name in _DECODING_TIMES_ONLY
        self._offset: float | None = None
        self._started = False

    def of(self, picture: av.VideoFrame) -> float:
        return self.advance(picture.dts if self._by_decoding_time else picture.pts)

    def advance(self, ticks: int | None) -> float:
        usual = self.seconds + self.step if self._started else 0
        if ticks is None:
            self.seconds = usual
        else:
            stamp, slack = ticks * self._tick, max(_RESTART_SECONDS, _RESTART_STEPS * self.step)
            if self._offset is None or stamp + self._offset < self.seconds - slack:
                self._offset = usual - stamp
            self.seconds = max(stamp + self._offset, min(usual, self.seconds + _LEAST_STEP_SECONDS))
        self._started = True
        return round(self.seconds, 6)


def recording_time(container: InputContainer, stream: av.VideoStream, changed: datetime) -> datetime:
    """When the video began: as it says, or else its length before the file was last `changed`.

    A time with no zone is local. This may read the container to its end.
    """
    for tag in _TIME_TAGS:
        text = container.metadata.get(tag) or stream.metadata.get(tag, "")
        with contextlib.suppress(ValueError, OverflowError):
            # A date alone would pass for midnight.
            if ":" in text and (said := datetime.fromisoformat(text.strip())).year >= _EARLIEST_YEAR:
                return said.astimezone(UTC)
    with contextlib.suppress(OverflowError):
        return changed - timedelta(seconds=_length(container, stream))
    return changed


def _length(container: InputContainer, stream: av.VideoStream) -> float:
    # Of a stream that has no index, FFmpeg's own figure is only an estimate.
    estimated = Flags(container.format.flags) & (Flags.ts_discont | Flags.no_timestamps)
    if container.duration and not estimated:
        return float(container.duration / av.time_base)
    timeline = Timeline(container, stream)
    with contextlib.suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if packet.size:
                timeline.advance(packet.dts)
    return timeline.seconds + timeline.step
