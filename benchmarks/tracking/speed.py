"""Time SiamOL beside NanoTrack, CSRT and a plain PyTorch SiamRPN, on an idle machine.

    python benchmarks/tracking/speed.py NANOTRACK_MODELS -o SCRATCH [--real DATASET...] [--soak 50000]

The clips are simulated. Each ship is hidden for about a sixth of the frames, and several ships all hide at
about one time. `--real` adds the sequences of labelled datasets, at their own size.
"""

import argparse
import resource
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import av
import cv2
import numpy as np
import torch
from run_nanotrack import nanotrack

from siamol import SiamOL
from siamol.evaluation.experiments import labelled_sequences
from siamol.evaluation.report import markdown
from siamol.modeling import AlexNet
from siamol.modeling.heads import UpChannelHead
from siamol.simulation.drawn import drawn_crossing
from siamol.tracking.matcher import Matcher
from siamol.video.annotated import video_writer
from siamol.video.decoding import Decoder, Frame
from siamol.video.job import follow
from siamol.video.sources import read_frames
from siamol.video.starts import Start

SIZES = {"360p": (640, 360), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
CASES = [("360p", 1), ("720p", 1), ("1080p", 1), ("4K", 1), ("1080p", 2), ("1080p", 4), ("1080p", 8)]


def make_clip(path: Path, size: tuple[int, int], ships: int) -> np.ndarray:
    """Write a mosaic of crossings, one for each ship, unless it is there. Return the ships' first boxes."""
    across = int(np.ceil(np.sqrt(ships)))
    rngs = [np.random.default_rng(seed) for seed in range(ships)]
    films = zip(*(drawn_crossing("full", rng).shots(rng) for rng in rngs), strict=True)
    cell = np.array(size) // across
    corners = [cell * divmod(index, across)[::-1] for index in range(ships)]
    first = next(films)
    if not path.exists():
        with video_writer(path) as write:
            for number, shots in enumerate([first, *films]):
                pixels = np.zeros((*size[::-1], 3), np.uint8)
                for shot, (x, y) in zip(shots, corners, strict=True):
                    pixels[y : y + cell[1], x : x + cell[0]] = cv2.resize(shot.frame, cell)
                write(Frame(number, number / 25, pixels), {})
    return np.array(
        [s.box * np.tile(cell / (640, 360), 2) + (*c, 0, 0) for s, c in zip(first, corners, strict=True)]
    )


def clock(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def row(
    name: str, start: Callable, step: Callable, frames: Iterable[np.ndarray], ships: int = 1
) -> list[str]:
    """Decoding is not timed. The rate counts the start too."""
    frames = iter(frames)
    first = 1000 * clock(start, next(frames))
    times = 1000 * np.array([clock(step, frame) for frame in frames])
    return [
        name,
        f"{first / ships:.0f}",
        f"{times.mean():.2f}",
        f"{np.percentile(times, 99):.1f}",
        f"{1000 * (len(times) + 1) / (first + times.sum()):.0f}",
    ]


def siamol_row(name: str, tracker: SiamOL, frames: Iterable[np.ndarray], boxes: np.ndarray) -> list[str]:
    """It ends with the share of frames that ran the network."""
    asked, answer = [], Matcher.answer

    def start(frame: np.ndarray) -> None:
        tracker.reset()
        for box in boxes:
            tracker.add(frame, box)
        asked.clear()

    def counted(matcher: Matcher, frame: np.ndarray, queries: list) -> list:
        asked.append(bool(queries))
        return answer(matcher, frame, queries)

    with patch.object(Matcher, "answer", counted):
        return [*row(name, start, tracker.update_all, frames, len(boxes)), f"{np.mean(asked):.0%}"]


def pixels(clip: Path) -> Iterator[np.ndarray]:
    """Unlike `read_frames`, this decodes nothing while the tracker is timed."""
    with av.open(clip) as video:
        yield from (frame.pixels for frame in Decoder(video, clip))


def peer_row(name: str, peer: cv2.Tracker, frames: list[np.ndarray], box: np.ndarray) -> list[str]:
    start = box.round().astype(int).tolist()
    flipped = (cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) for frame in frames)
    return row(name, lambda frame: peer.init(frame, start), peer.update, flipped)


def real_rows(tracker: SiamOL, models: Path, datasets: list[Path]) -> Iterator[list[str]]:
    for sequence in (sequence for dataset in datasets for sequence in labelled_sequences(dataset)):
        frames = [frame.pixels for frame in read_frames(sequence.frames)]
        name = f"{sequence.name}, {frames[0].shape[1]}×{len(frames[0])}"
        ours = siamol_row(name, tracker, frames, sequence.boxes[:1])
        yield [*ours, peer_row(name, nanotrack(models), frames, sequence.boxes[0])[-1]]


def peer_rows(models: Path, frames: list[np.ndarray], box: np.ndarray) -> Iterator[list[str]]:
    yield peer_row("NanoTrack v2", nanotrack(models), frames, box)
    if hasattr(cv2, "TrackerCSRT"):  # only opencv-contrib has it
        yield peer_row("CSRT", cv2.TrackerCSRT.create(), frames, box)
    backbone, head = AlexNet(3, 1).eval(), UpChannelHead(256, 256, 6, 5)
    crop, kernels = torch.zeros(1, 3, 271, 271), torch.zeros(30, 256, 4, 4)

    @torch.no_grad()
    def siamrpn(_: np.ndarray) -> None:
        features = backbone(crop)["conv5"]
        torch.conv2d(head.class_search(features), kernels[:10])
        torch.conv2d(head.box_search(features), kernels[10:])

    yield row("SiamRPN's network alone, in PyTorch", siamrpn, siamrpn, frames[:30])


def command_seconds(source: Path, boxes: np.ndarray, table: Path) -> float:
    options = [f"--box={','.join(map(str, box))}" for box in boxes]
    command = [sys.executable, "-m", "siamol", "track", source, *options, "-o", table, "--device", "cpu"]
    return clock(lambda: subprocess.run(command, check=True, capture_output=True))


def soak(tracker: SiamOL, frames: list[np.ndarray], box: np.ndarray, count: int) -> None:
    """Sail back and forth, and print the peak memory as it goes."""
    tracker.init(frames[0], box)
    for number, frame in enumerate(islice(cycle(frames + frames[::-1]), count), 1):
        state = tracker.update(frame).state
        if number % (count // 10) == 0:
            print(
                f"frame {number}: {state}, peak",
                resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
                "MB",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--real", type=Path, nargs="+", default=[], metavar="DATASET")
    parser.add_argument(
        "--soak", type=int, metavar="FRAMES", help="measure memory over a long run, and not speed"
    )
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    clips = {case: args.output / "{}-{}.mp4".format(*case) for case in CASES}
    boxes = {(size, ships): make_clip(clip, SIZES[size], ships) for (size, ships), clip in clips.items()}
    tracker = SiamOL(device="cpu")
    if args.soak:
        return soak(tracker, list(pixels(clips["360p", 1])), boxes["360p", 1][0], args.soak)

    header = ["Start (ms a ship)", "Mean (ms)", "99th percentile (ms)", "Frames a second", "Network"]
    frames, box = list(pixels(clips["720p", 1])), boxes["720p", 1]
    rows = [siamol_row("SiamOL", tracker, frames, box)]
    for key, value in (("CARRY.FRAMES", 0), ("RUNTIME", "float"), ("RUNTIME", "torch")):
        other = SiamOL(device="cpu", settings=[f"SIAMOL.{key}", value])
        rows.append(siamol_row(f"SiamOL, {key}={value}", other, frames, box))
    rows += [[*cells, ""] for cells in peer_rows(args.models, frames, box[0])]
    print(markdown(["One ship at 720p", *header], rows))
    if args.real:
        rows = list(real_rows(tracker, args.models, args.real))
        print(markdown(["Real footage", *header, "NanoTrack's frames a second"], rows))

    rows = []
    for (size, ships), clip in clips.items():
        cells = siamol_row(f"{ships} at {size}", tracker, pixels(clip), boxes[size, ships])
        steps = follow(tracker, read_frames(clip), [Start(0, tuple(box)) for box in boxes[size, ships]])
        next(steps)
        decoding = (len(frames) - 1) / clock(deque, steps, 0)
        whole = command_seconds(clip, boxes[size, ships], args.output / "track.csv")
        rows.append([*cells, f"{decoding:.0f}", f"{whole:.1f}"])
    print(markdown(["Ships", *header, "With decoding", f"The command, {len(frames)} frames (s)"], rows))


if __name__ == "__main__":
    main()
