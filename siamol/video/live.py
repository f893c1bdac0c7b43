"""Frames from a network stream or a webcam, read in a thread that reconnects."""

import io
import itertools
import logging
import queue
import re
import ssl
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from urllib.request import urlopen

import av
import cv2

from twin_det.files.addresses import public_name
from twin_det.files.errors import InputError

from .decoding import Decoder, Frame, NoVideo
from .sources import Frames, report_losses

_BACKLOG = 16  # frames
_ENDLESS = ("hls", "dash", "mpjpeg")  # whose size is a playlist's, or a camera's fiction
_log = logging.getLogger(__name__)


def is_live(source: str) -> bool:
    return bool(re.fullmatch(r"(rtsps?|rtmps?|https?)://.+|webcam(:\d+)?", source, re.IGNORECASE | re.DOTALL))


class StreamEnded(InputError):
    """A stream that gave frames has stopped for good. What was tracked until then is worth keeping."""


@dataclass
class LiveSource:
    address: str
    timeout: float  # seconds without data, after which a connection counts as broken
    patience: float  # seconds for which to try to connect again
    newest: bool  # skip frames that the tracker is too slow for
    fps: float | None = None  # in place of the stream's clock
    unattended: bool = False  # wait for ever, for the first frame too, and take no recording

    def frames(self, stop: threading.Event, waiting: Callable[[], None] = lambda: None) -> Frames:
        """Frames until `stop` is set, and calls of `waiting`. Skipped frames leave gaps in the numbers."""
        backlog: queue.Queue[Frame | Exception | None] = queue.Queue(1 if self.newest else _BACKLOG)
        closed = threading.Event()
        reader = threading.Thread(target=self._read, args=(backlog, closed), daemon=True)
        reader.start()
        try:
            while not stop.is_set():
                waiting()
                with suppress(queue.Empty):
                    item = backlog.get(timeout=0.1)
                    if item is None:
                        return
                    if isinstance(item, Exception):
                        raise item
                    yield item
        finally:
            closed.set()
            reader.join(self.timeout + 1)  # a process must not end while FFmpeg is at work

    def _read(self, backlog: queue.Queue, closed: threading.Event) -> None:
        def put(item: Frame | Exception | None) -> None:
            while not closed.is_set():
                with suppress(queue.Full):
                    return backlog.put(item, timeout=0.1)

        try:
            for frame in self._reconnecting(closed):
                if self.newest and not self._recording and frame.number > 1:  # the boxes belong to frame 0
                    with suppress(queue.Empty):
                        backlog.get_nowait()
                put(frame)
            put(None)
        except Exception as error:  # raised again in the tracker's thread
            put(error)

    def _reconnecting(self, closed: threading.Event) -> Iterator[Frame]:
        name = public_name(self.address)
        self._opening: int | None = None
        last: Frame | None = None
        heard, told = time.monotonic(), ""
        while not closed.is_set():
            cause, offset, base = "it ended", None, last.number + 1 if last else 0
            try:
                for number, seconds, pixels, aspect in self._connect():
                    if closed.is_set():
                        return
                    if self._recording and self.unattended:
                        if not told:
                            raise StreamEnded(f"{name}: is a recording, not a camera; use track --auto")
                        raise OSError(0, "it sends a file")  # as a camera may while it starts
                    if offset is None:  # the stream's own clock starts again, so the gap is timed by ours
                        offset = last.time + time.monotonic() - heard if last else 0.0
                    if last and pixels.shape != last.pixels.shape:
                        pixels = cv2.resize(pixels, last.pixels.shape[1::-1])
                    last = Frame(
                        base + number, offset + (number / self.fps if self.fps else seconds), pixels, aspect
                    )
                    yield last
                    heard = time.monotonic()
                if self._recording and last and not self.unattended:
                    return
            except (av.FFmpegError, OSError) as error:
                # Only `strerror`: FFmpeg's full message holds the address, with its password.
                cause = "it timed out" if isinstance(error, av.ExitError) else str(error.strerror or error)
            except NoVideo:
                cause = "it holds no video"
            if last is None and not self.unattended:
                raise InputError(f"{name}: gave no frame ({cause})")
            if last and not self.unattended and (self._recording or time.monotonic() - heard > self.patience):
                raise StreamEnded(f"{name}: stopped after frame {last.number} ({cause})")
            if last and offset is not None:
                _log.warning(f"{name}: lost after frame {last.number} ({cause}); connecting again")
            elif self.unattended and cause != told:
                _log.warning(f"{name}: gives no frame ({cause}); waiting for it")
            told = cause
            closed.wait(0.5)

    def _connect(self) -> Iterator[Frame]:
        self._recording = False  # a file on a web server has an end, and need not be hurried
        if self.address.lower().startswith("webcam"):
            yield from _timed_by_arrival(_webcam(int(self.address.partition(":")[2] or 0)))
            return
        name = public_name(self.address)
        with self._open({"analyzeduration": "500000"}) as video:
            kind = video.format.name
            self._recording = bool(video.duration) or ((video.size or 0) > 0 and kind not in _ENDLESS)
            if self._recording or not video.format.flags & av.format.Flags.no_timestamps.value:
                yield from self._once(Decoder(video, name), name)
                return
        # Its frames are timed as they come, so none may wait while FFmpeg studies the stream.
        with self._open({"probesize": "32", "analyzeduration": "1"}, kind) as video:
            yield from _timed_by_arrival(Decoder(video, name))

    def _open(self, options: dict[str, str], kind: str | None = None) -> av.container.InputContainer:
        options |= {"rtsp_transport": "tcp", "tls_verify": "1"}
        if authorities := ssl.get_default_verify_paths().cafile:  # PyAV's wheel knows no place for them
            options["ca_file"] = authorities
        if not re.match(r"https://[^@/]+/[^?]*\.m3u8", self.address, re.IGNORECASE):
            return av.open(self.address, format=kind, options=options, timeout=self.timeout)
        # FFmpeg does not hand the certificates on from a playlist to its segments, so Python fetches them.
        return av.open(self.address, options=options | {"http_persistent": "0"}, io_open=self._fetch)

    def _fetch(self, address: str, *_: object) -> io.BytesIO:
        if not re.match("https?://", address, re.IGNORECASE):
            raise OSError(0, "its playlist names something that is not on the web")
        try:
            with urlopen(address, timeout=self.timeout) as response:
                return io.BytesIO(response.read())
        except HTTPException as error:  # its message may quote the address
            raise OSError(0, type(error).__name__) from None

    def _once(self, decoder: Decoder, name: str) -> Iterator[Frame]:
        """A server may tell no file's length. Its file is known by starting, to the bit, as it did before."""
        frame = None
        for index, frame in enumerate(decoder):
            if not index and not self.unattended and self.address.lower().startswith("http"):
                opening, self._opening = self._opening, zlib.crc32(frame.pixels.data)
                if opening == self._opening:
                    self._recording = True
                    return
            yield frame
        if frame and self._recording:
            report_losses(name, decoder, frame)


def _timed_by_arrival(frames: Iterable[Frame]) -> Iterator[Frame]:
    start = None
    for frame in frames:
        start = start or time.monotonic()
        yield frame._replace(time=time.monotonic() - start)


def _webcam(index: int) -> Iterator[Frame]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera, numbers = cv2.VideoCapture(index), itertools.count()
    try:
        while (grabbed := camera.read())[0]:
            yield Frame(next(numbers), 0, cv2.cvtColor(grabbed[1], cv2.COLOR_BGR2RGB))
        raise OSError(0, "the camera does not answer")
    finally:
        camera.release()
