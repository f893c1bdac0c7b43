"""Frames from a network stream or a webcam, read in a thread that reconnects."""

import itertools
import logging
import queue
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import av
import cv2
import numpy as np

from twin_det.files.errors import InputError

from .sources import Frame, Frames, decode

_BACKLOG = 16  # frames
_log = logging.getLogger(__name__)


def is_live(source: str) -> bool:
    return bool(re.fullmatch(r"(rtsps?|rtmps?|https?)://.+|webcam(:\d+)?", source, re.IGNORECASE | re.DOTALL))


def public_name(source: str) -> str:
    """The source's scheme and host. Cameras take passwords before the host, in the path and in the query."""
    scheme, separator, rest = source.partition("://")
    if not separator:
        return source
    host = re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    # With an @ after the first slash, there is no telling which part is the host.
    return f"{scheme}://{'...' if re.search(r'[/?#].*@', rest) else host}"


class StreamEnded(InputError):
    """A stream that gave frames has stopped for good. What was tracked until then is worth keeping."""


@dataclass
class LiveSource:
    address: str
    timeout: float  # seconds without data, after which a connection counts as broken
    patience: float  # seconds for which to try to connect again
    newest: bool  # skip frames that the tracker is too slow for

    def frames(self, stop: threading.Event) -> Frames:
        """Frames until `stop` is set. Skipped ones leave gaps in the numbers."""
        backlog: queue.Queue[Frame | Exception | None] = queue.Queue(1 if self.newest else _BACKLOG)
        closed = threading.Event()
        reader = threading.Thread(target=self._read, args=(backlog, closed), daemon=True)
        reader.start()
        try:
            while not stop.is_set():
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
        name, numbers = public_name(self.address), itertools.count()
        last: Frame | None = None
        heard = time.monotonic()
        while not closed.is_set():
            cause, offset = "it ended", None
            try:
                for seconds, pixels in self._connect():
                    if closed.is_set():
                        return
                    if offset is None:  # the stream's own clock starts again, so the gap is timed by ours
                        offset = last.time + time.monotonic() - heard if last else 0.0
                    if last and pixels.shape != last.pixels.shape:
                        pixels = cv2.resize(pixels, last.pixels.shape[1::-1])
                    last = Frame(next(numbers), offset + seconds, pixels)
                    yield last
                    heard = time.monotonic()
                if self._recording and last:
                    return
            except (av.FFmpegError, OSError) as error:
                # Only `strerror`: the full message holds the address, with its password.
                cause = "it timed out" if isinstance(error, av.ExitError) else str(error.strerror)
            if last is None:
                raise InputError(f"{name}: gave no frame ({cause})")
            if self._recording or time.monotonic() - heard > self.patience:
                raise StreamEnded(f"{name}: stopped after frame {last.number} ({cause})")
            if offset is not None:
                _log.warning(f"{name}: lost after frame {last.number} ({cause}); connecting again")
            closed.wait(0.5)

    def _connect(self) -> Iterator[tuple[float, np.ndarray]]:
        self._recording = False  # a file on a web server has an end, and need not be hurried
        if self.address.lower().startswith("webcam"):
            yield from _webcam(int(self.address.partition(":")[2] or 0))
            return
        options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "tls_verify": "1"}
        with av.open(self.address, options=options, timeout=self.timeout) as video:
            self._recording = bool(video.duration)
            yield from decode(video, public_name(self.address))


def _webcam(index: int) -> Iterator[tuple[float, np.ndarray]]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera, start = cv2.VideoCapture(index), None
    try:
        while (grabbed := camera.read())[0]:
            start = start or time.monotonic()
            yield time.monotonic() - start, cv2.cvtColor(grabbed[1], cv2.COLOR_BGR2RGB)
        raise OSError(0, "the camera does not answer")
    finally:
        camera.release()
