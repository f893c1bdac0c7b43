"""Success when a source drops frames or has fewer, with the frames' times and without.

python benchmarks/tracking/frame_rates.py DATASET...
"""

import argparse
from pathlib import Path

import numpy as np

from siamol import SiamOL
from siamol.evaluation.experiments import labelled_sequences
from siamol.evaluation.metrics import score
from siamol.evaluation.report import markdown
from siamol.video.decoding import Frame
from siamol.video.sources import read_frames

# Which frames arrive. Bursts begin after a second, as when a machine becomes busy.
PATTERNS = {
    "15 of every 20 dropped in a burst": lambda number: number < 25 or number % 20 >= 15,
    "Every third frame": lambda number: number % 3 == 0,
    "Every sixth frame": lambda number: number % 6 == 0,
}


def success(tracker: SiamOL, frames: list[Frame], truth: np.ndarray, timed: bool) -> float:
    times = [frame.time if timed else None for frame in frames]
    tracker.init(frames[0].pixels, truth[0], times[0])
    boxes = [
        tracker.update(frame.pixels, time).box for frame, time in zip(frames[1:], times[1:], strict=True)
    ]
    return score(np.array([truth[0], *boxes]), truth[[frame.number for frame in frames]]).success


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path, nargs="+")
    tracker, rows = SiamOL(), []
    for dataset in parser.parse_args().datasets:
        results = []
        for sequence in labelled_sequences(dataset):
            frames = list(read_frames(sequence.frames))
            kept = ([frame for frame in frames if arrives(frame.number)] for arrives in PATTERNS.values())
            results.append(
                [[success(tracker, part, sequence.boxes, t) for t in (True, False)] for part in kept]
            )
        for name, means in zip(PATTERNS, np.mean(results, 0), strict=True):
            rows.append([dataset.name, name, *(f"{100 * mean:.1f}" for mean in means)])
    print(markdown(["Dataset", "Frames", "With times", "Without"], rows))


if __name__ == "__main__":
    main()
