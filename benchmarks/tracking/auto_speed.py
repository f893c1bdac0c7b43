"""`--auto` beside int8 YOLO11n at 640 pixels with ByteTrack on every frame. Both decode the video.

    python benchmarks/tracking/auto_speed.py VIDEO... -o SCRATCH     # pip install ultralytics trackers

The peer's weights are random, so its ByteTrack is handed our boxes. Times are the best of three passes.
"""

import argparse
import subprocess
import sys
import timeit
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from auto import bytetrack

from siamol import AutoTracker
from siamol.video.decoding import DEFAULT_FPS
from siamol.video.job import find
from siamol.video.sources import read_frames
from twin_det.detections import record

sys.path.append(str(Path(__file__).parents[1] / "detection"))
import peers


def best(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=3))


def row(video: Path, scratch: Path) -> str:
    with closing(read_frames(video)) as frames:
        first, tracker = next(frames).pixels, AutoTracker()
    size = tuple(int(-(-side * 640 / max(first.shape) // 32) * 32) for side in first.shape[:2])
    yolo = peers.yolo(peers.yolo_int8(scratch / "yolo", [first], size), size)
    boxes = [
        np.reshape([(x, y, x + w, y + h) for (x, y, w, h), _, _ in estimates.values()], (-1, 4))
        for _, estimates in find(tracker, read_frames(video))
    ]

    def peer() -> None:
        step = bytetrack("0.5,2", DEFAULT_FPS)
        for frame, box in zip(read_frames(video), boxes, strict=True):
            yolo(frame.pixels)
            step(record(len(box), box=box, score=np.ones(len(box))))

    ours, theirs = best(lambda: sum(1 for _ in find(tracker, read_frames(video)))), best(peer)
    start = best(partial(tracker._siamol.add, first, (40, 40, 90, 30)))
    command = [sys.executable, "-m", "siamol", "track", video, "--auto", "-o", scratch / "a.csv"]
    whole = best(partial(subprocess.run, command, check=True, capture_output=True))
    name = f"{video.name}: {len(boxes)} frames at {len(first)}p, up to {max(map(len, boxes))} ships"
    rates = f"{len(boxes) / ours:.0f} | {len(boxes) / theirs:.0f} ({theirs / ours:.1f}×)"
    return f"| {name} | {rates} | {1000 * start:.0f} ms | {whole:.1f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    rows = [row(video, args.output) for video in args.videos]
    print("| Video | Frames a second | The peer's | Start of a track | The command |\n" + "|---" * 5 + "|")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
