"""A video stream's frames as a player shows them, with their true numbers and times around any damage."""

import logging
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from twin_det.files.errors import InputError

DEFAULT_FPS = 25.0
_REORDER = 16  # the most frames that a decoder holds back, and so that a loss can come after its cause

# FFmpeg skips some damage with no sign but a line in its log. Those lines can quote an address's password.
av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())
logging.getLogger("libav").propagate = False


class NoVideo(InputError):
    pass


class Frame(NamedTuple):
    number: int  # from 0
    time: float  # seconds since the first frame
    pixels: np.ndarray  # RGB
    aspect: Fraction = Fraction(1)  # a pixel's width over its height


class Decoder:
    """Iterates over the frames, upright and at the first one's size. Lost ones leave gaps in the numbers."""

    def __init__(self, video: av.container.InputContainer, name: object) -> None:
        if not video.streams.video:
            raise NoVideo(f"{name}: holds no video")
        self._video, self._stream = video, video.streams.video[0]
        self._period = 1 / float(self._stream.guessed_rate or DEFAULT_FPS)
        self._suspect = 0  # frames for which a step in time may yet be due to damage, and not to the camera
        self._number, self._time = -1, -self._period
        self.gaps: list[range] = []

    def __iter__(self) -> Iterator[Frame]:
        converter, first, stamp, matrix = VideoReformatter(), None, None, np.eye(2)
        for frame in self._decoded():
            if first is None:
                first, matrix = frame, _display_matrix(frame)
                if self._suspect and self._stream.start_time is not None:
                    stamp = self._seconds(self._stream.start_time) - self._period
            # Timestamps may be missing, or start again; time never runs backwards.
            step = 0 if stamp is None or frame.time is None else frame.time - stamp
            self._advance(step if step > 0 else self._period)
            stamp, aspect = frame.time, Fraction(str(self._stream.sample_aspect_ratio or 1))
            pixels: np.ndarray = converter.reformat(frame, first.width, first.height, "rgb24").to_ndarray()
            (a, b), (c, d) = matrix
            if abs(b) > abs(a):
                pixels, aspect, a, d = pixels.swapaxes(0, 1), 1 / aspect, c, b
            pixels = np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
            yield Frame(self._number, self._time, pixels, aspect)

    def missing_seconds(self) -> float:
        """Once the frames have ended: how much longer the file says that it is, if it was cut."""
        stream = self._stream
        promised = self._seconds(stream.duration or 0) or (self._video.duration or 0) / av.time_base
        missing = promised - self._time - self._period
        cut = self._suspect or (self._number + 1 < stream.frames and missing > 1)
        return missing if cut and missing > self._period / 2 else 0.0

    def _advance(self, step: float) -> None:
        lost = max(round(step / self._period) - 1, 0) if self._suspect else 0
        if lost:
            self.gaps.append(range(self._number + 1, self._number + 1 + lost))
        self._number, self._time = self._number + 1 + lost, self._time + step
        self._suspect = max(self._suspect - 1, 0)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        packets = self._video.demux(self._stream)
        try:
            while (frames := self._decode_next(packets)) is not None:
                yield from frames
        except av.FFmpegError as error:  # no more packets will come, but the decoder still holds frames
            self._suspect = 2 * _REORDER
            yield from self._stream.decode(None)
            if not isinstance(error, av.InvalidDataError):
                raise

    def _decode_next(self, packets: Iterator[av.Packet]) -> list[Any] | None:
        with av.logging.Capture() as complaints:
            packet = next(packets, None)
            try:
                frames, refused = None if packet is None else packet.decode(), False
            except av.InvalidDataError:
                frames, refused = [], True
        if complaints or refused or (packet is not None and packet.is_corrupt):
            self._suspect = _REORDER + 1
        return frames

    def _seconds(self, ticks: int) -> float:
        return float(ticks * (self._stream.time_base or 0))


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """What takes a stored (x, y) to where it is shown, on its right: quarter turns and mirrors."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2] if stored else np.eye(2)
