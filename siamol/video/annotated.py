"""The annotated video: H.264 that plays in a browser."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from ..geometry import centred
from ..tracking.states import Estimate, State
from .counting import Line
from .decoding import Frame
from .tables import Sink

VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov")
COLOURS = {State.VISIBLE: (0, 220, 130), State.OCCLUDED: (255, 190, 0), State.LOST: (255, 70, 70)}
# The parts of each side that are drawn, so that states differ in more than colour: solid, dashed, corners.
_STROKES = {
    State.VISIBLE: [(0.0, 1.0)],
    State.OCCLUDED: [(step / 9, (step + 1) / 9) for step in range(0, 9, 2)],
    State.LOST: [(0.0, 0.15), (0.85, 1.0)],
}
_TRAIL = 100  # frames
_JPEG_SIDE = 1280
_TICK = Fraction(1, 90_000)


class Annotator:
    def __init__(self, lines: Sequence[Line] = (), counts: bool = True) -> None:
        self.lines, self.counts = lines, counts
        self.trails: dict[int, deque[np.ndarray]] = defaultdict(lambda: deque(maxlen=_TRAIL))

    def draw(self, pixels: np.ndarray, estimates: dict[int, Estimate]) -> np.ndarray:
        """A copy of the frame with boxes, trails and lines, padded to the even sides that H.264 needs."""
        canvas = cv2.copyMakeBorder(pixels, 0, len(pixels) % 2, 0, pixels.shape[1] % 2, cv2.BORDER_REPLICATE)
        unit = max(1, round(len(canvas) / 480))
        for line in self.lines:
            cv2.polylines(canvas, [line.ends.astype(np.int32)], False, (255, 255, 255), unit, cv2.LINE_AA)
            if self.counts:
                _label(canvas, line.summary(), line.ends.mean(0), (255, 255, 255), unit)
        for ship in self.trails.keys() - estimates.keys():
            del self.trails[ship]
        for ship, (box, score, state) in estimates.items():
            trail = self.trails[ship]
            trail.append(centred(box)[:2])
            if state is State.LOST:
                trail.clear()
            cv2.polylines(canvas, [np.array(trail, np.int32)], False, COLOURS[state], unit, cv2.LINE_AA)
            corners = np.array(box[:2]) + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * box[2:]
            sides = np.roll(corners, -1, 0) - corners
            strokes = [corners[i] + np.outer(part, sides[i]) for i in range(4) for part in _STROKES[state]]
            cv2.polylines(canvas, list(np.rint(strokes).astype(np.int32)), False, COLOURS[state], 2 * unit)
            _label(canvas, f"{ship} {state} {score:.2f}", corners[0], COLOURS[state], unit)
        return canvas


def jpeg(pixels: np.ndarray) -> bytes:
    """At most 1280 pixels wide and high."""
    if (zoom := _JPEG_SIDE / max(pixels.shape)) < 1:
        pixels = cv2.resize(
            pixels, np.rint(np.multiply(pixels.shape[1::-1], zoom)).clip(1).astype(int).tolist()
        )
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, 80))[
        1
    ].tobytes()


def _label(canvas: np.ndarray, text: str, at: np.ndarray, colour: tuple[int, ...], unit: int) -> None:
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * unit
    (width, height), below = cv2.getTextSize(text, *font, unit)
    x, y = max(0, min(int(at[0]), canvas.shape[1] - width)), max(height, int(at[1]) - below - 2 * unit)
    cv2.rectangle(canvas, (x, y - height), (x + width, y + below), (20, 20, 20), cv2.FILLED)
    cv2.putText(canvas, text, (x, y), *font, colour, unit, cv2.LINE_AA)


@contextmanager
def video_writer(path: Path, lines: Sequence[Line] = (), live: bool = False) -> Iterator[Sink]:
    """Frames keep their timestamps. A `live` video is in fragments, so that it plays however it ends."""
    annotator = Annotator(lines)
    with av.open(f"file:{path}", "w", container_options=_layout(path, live)) as video:
        stream = video.add_stream(
            "libx264",
            options={"preset": "veryfast", "crf": "23", "g": "50", "bf": "0"}
            | ({"tune": "zerolatency"} if live else {}),
        )
        codec = stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        codec.thread_type = "SLICE" if live else "FRAME"  # the latter encodes beside the tracker, but later
        last = -1

        def write(frame: Frame, estimates: dict[int, Estimate]) -> None:
            nonlocal last
            planes = cv2.cvtColor(annotator.draw(frame.pixels, estimates), cv2.COLOR_RGB2YUV_I420)
            picture = av.VideoFrame.from_ndarray(np.asarray(planes, np.uint8), "yuv420p")
            if last < 0:
                codec.width, codec.height = picture.width, picture.height
                codec.sample_aspect_ratio = frame.aspect
            picture.pts = last = max(last + 1, round(frame.time / _TICK))
            picture.time_base = _TICK
            video.mux(stream.encode(picture))

        try:
            yield write
        finally:
            if last >= 0:
                video.mux(stream.encode())


def _layout(path: Path, live: bool) -> dict[str, str]:
    """Each second of a live video goes to the disk at once, however few bytes it takes."""
    if path.suffix.lower() == ".mkv":
        return {"flush_packets": "1", "cluster_time_limit": "1000"} if live else {}
    if live:
        return {"flush_packets": "1", "frag_duration": "1000000", "movflags": "frag_keyframe+empty_moov"}
    return {"movflags": "faststart"}
