"""Frames from a video file or a folder of pictures."""

import logging
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import av

from twin_det.files.errors import InputError, blame
from twin_det.files.images import list_images, read_image
from twin_det.files.labels.records import child

from .decoding import DEFAULT_FPS, Decoder, Frame

_log = logging.getLogger(__name__)
_AHEAD = 4  # frames


Frames = Generator[Frame]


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
    """Those in the folder, or in its `img` or `img1` folder as the benchmarks have them."""
    pictures = list_images(inner if (inner := child(folder, "img", "img1")) and inner.is_dir() else folder)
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
        decoder, frame = Decoder(video, path), None
        for frame in decoder:
            yield frame._replace(time=frame.number / fps) if fps else frame
        if frame is None:
            raise InputError(f"{path}: holds no frames")
        report_losses(path, decoder, frame)


def report_losses(name: object, decoder: Decoder, last: Frame) -> None:
    losses = []
    if gaps := decoder.gaps:
        spans = [f"{gap[0]}-{gap[-1]}" if len(gap) > 1 else str(gap[0]) for gap in gaps[:5]]
        listed = ", ".join(spans + ["..."] * (len(gaps) > 5))
        losses.append(f"is damaged: lost {sum(map(len, gaps))} of its frames ({listed})")
    if missing := decoder.missing_seconds():
        losses.append(f"is cut short: lost its last {missing:.1f} s, after frame {last.number}")
    if losses:
        _log.warning(f"{name}: {'; '.join(losses)}")
