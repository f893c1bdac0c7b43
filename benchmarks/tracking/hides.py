"""How often a target is regained after 100 frames in which it was painted out of real footage.

    python benchmarks/tracking/hides.py DATASET... [--set KEY VALUE ...]

A trial starts at every 100th frame: 30 frames in view, 100 hidden, and up to 50 in which the tracker must be
`visible` with an IoU above 0.5.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from siamol import SiamOL, State
from siamol.evaluation.experiments import labelled_sequences
from siamol.evaluation.report import markdown
from siamol.geometry import centred, iou
from siamol.video.decoding import Frame
from siamol.video.sources import read_frames

BEFORE, HIDE, AFTER = 30, 100, 50


def painted_out(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The box and a margin, filled row by row from what lies beside them."""
    if np.isnan(box).any():
        return pixels
    pixels, margin = pixels.copy(), 0.2 * box[2:] + 3
    (x1, y1), (x2, y2) = np.clip(
        [box[:2] - margin, box[:2] + box[2:] + margin], 0, pixels.shape[1::-1]
    ).astype(int)
    if x2 > x1 and y2 > y1:
        beside = pixels[y1:y2, [max(x1 - 1, 0), min(x2, pixels.shape[1] - 1)]]
        pixels[y1:y2, x1:x2] = cv2.resize(cv2.blur(beside, (1, 9)), (x2 - x1, y2 - y1))
    return pixels


def trial(tracker: SiamOL, frames: list[Frame], truth: np.ndarray) -> tuple[bool, float]:
    """Whether it was regained, and the share of the hidden frames that were called visible."""
    tracker.init(frames[0].pixels, truth[0], frames[0].time)
    wrong = 0
    for number, (frame, box) in enumerate(zip(frames[1:], truth[1:], strict=True), 1):
        hidden = BEFORE <= number < BEFORE + HIDE
        found, _, state = tracker.update(
            painted_out(frame.pixels, box) if hidden else frame.pixels, frame.time
        )
        wrong += hidden and state is State.VISIBLE
        if number >= BEFORE + HIDE and state is State.VISIBLE and iou(centred(found), centred(box)) > 0.5:
            return True, wrong / HIDE
    return False, wrong / HIDE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--set", nargs="*", default=[])
    args = parser.parse_args()
    tracker, rows, every = SiamOL(settings=args.set), [], []
    for sequence in (sequence for dataset in args.datasets for sequence in labelled_sequences(dataset)):
        frames, results = list(read_frames(sequence.frames)), []
        for start in range(0, len(frames) - BEFORE - HIDE - AFTER // 2, HIDE):
            part = slice(start, start + BEFORE + HIDE + AFTER)
            if sequence.present[start] and sequence.present[part][BEFORE + HIDE :].all():
                results.append(trial(tracker, frames[part], sequence.boxes[part]))
        rows += [(sequence.name, results)] * bool(results)
        every += results
    cells = [
        [name, f"{sum(r[0] for r in results)} of {len(results)}", f"{100 * np.mean(results, 0)[1]:.0f}"]
        for name, results in [*rows, ("All", every)]
    ]
    print(markdown(["Sequence", "Regained", "Hidden frames called visible"], cells))


if __name__ == "__main__":
    main()
