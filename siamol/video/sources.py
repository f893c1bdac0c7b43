"""Frames from a video file or a folder of pictures."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from twin_det.files.errors import InputError, blame
from twin_det.files.images import list_images, read_image
from twin_det.files.labels.records import child

DEFAULT_FPS = 25.0
_AHEAD = 4  # frames


class Frame(NamedTuple):
    number: int  # from 0
    time: float  # seconds since the first frame
    pixels: np.ndarray  # RGB


Frames = Generator[Frame, None, None]


def read_frames(source: Path | Sequence[Path], fps: float | None = None) -> Frames:
    """The frames of a video, a folder or a list of pictures. `fps` replaces a video's own timestamps.

    A thread decodes a few frames ahead, on the core that the tracker leaves idle between runs of the network.
    """
    if isinstance(source, Path) and not source.is_dir():
        frames = _read_video(source, fps)
    else:
        frames = _read_pictures(source, fps)
    with closing(frames), ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, frames, None) for _ in range(_AHEAD))
        while frame := coming.popleft().result():
            coming.append(pool.submit(next, frames, None))
            yield frame


def _read_pictures(source: Path | Sequence[Path], fps: float | None) -> Frames:
    pictures = _pictures(source) if isinstance(source, Path) else source
    shape = None
    for number, path in enumerate(pictures):
        pixels = read_image(path)
        shape = shape or pixels.shape
        if pixels.shape != shape:
            raise InputError(
                f"{path}: is {pixels.shape[1]}×{len(pixels)}, but the first frame is {shape[1]}×{shape[0]}"
            )
        yield Frame(number, number / (fps or DEFAULT_FPS), pixels)


def _pictures(folder: Path) -> list[Path]:
    """Those in the folder, or in its `img` folder as OTB and LaSOT have them."""
    pictures = list_images(inner if (inner := child(folder, "img")) and inner.is_dir() else folder)
    if not pictures:
        raise InputError(f"{folder}: holds no pictures")
    return pictures


def _read_video(path: Path, fps: float | None) -> Frames:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    # A playlist must not make us fetch what it lists.
    options = {"protocol_whitelist": "file"}
    with (
        blame(path, "not a readable video", av.FFmpegError),
        av.open(f"file:{path}", options=options) as video,
    ):
        count, time = 0, 0.0
        for count, (time, pixels) in enumerate(decode(video, path), 1):
            yield Frame(count - 1, (count - 1) / fps if fps else time, pixels)
        stream = video.streams.video[0]
        if not count:
            raise InputError(f"{path}: holds no frames")
        promised = float((stream.duration or 0) * (stream.time_base or 0))
        if count < stream.frames and time + 1 < promised:
            raise InputError(f"{path}: is cut short, after {count} of {stream.frames} frames")


def decode(video: av.container.InputContainer, name: object) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's seconds since the first, and its pixels, upright and at the first frame's size."""
    if not video.streams.video:
        raise InputError(f"{name}: holds no video")
    stream = video.streams.video[0]
    period = 1 / float(stream.guessed_rate or DEFAULT_FPS)
    converter, size, time, stamp = VideoReformatter(), None, -period, None
    for frame in video.decode(stream):
        size = size or (frame.width, frame.height)
        # Timestamps may be missing, or start again; time never runs backwards.
        step = 0 if stamp is None or frame.time is None else frame.time - stamp
        time, stamp = time + (step if step > 0 else period), frame.time
        pixels = converter.reformat(frame, *size, "rgb24").to_ndarray()
        yield time, np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
