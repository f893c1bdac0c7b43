"""Put the real sample clips in MOTChallenge's layout, model-labelled.

    python benchmarks/tracking/label_clips.py SAMPLES/video -o clips

A model chose one box for each vessel. SiamOL carries it forwards and backwards until it is lost, so the
labels say well which ship is which, and flatter SiamOL's boxes. Moored and hidden boats count neither way.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

from siamol import SiamOL, State
from siamol.video.sources import read_frames

# For each clip: the frame, and on it the boxes of the vessels that are afloat, and of those at a quay.
BOXES = {
    "fishing_boat_dusk": (70, [(42, 105, 176, 123)], []),
    "ferry_gulls": (0, [(275, 480, 435, 255)], []),
    "jetski": (0, [(696, 321, 80, 45)], []),
    "ship": (105, [(13, 47, 19, 11)], []),
    "tanker_drone": (
        0,
        [
            (745, 330, 180, 410),
            (1298, 452, 112, 88),
            (148, 118, 54, 27),
            (1489, 130, 38, 38),
            (1631, 136, 26, 24),
        ],
        [
            (1737, 158, 80, 30),
            (1755, 250, 50, 62),
            (1778, 297, 62, 48),
            (1826, 335, 94, 60),
            (1852, 108, 68, 44),
        ],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    tracker = SiamOL(settings=["SIAMOL.REDETECTION.SCALES", []])
    for name, (start, afloat, moored) in BOXES.items():
        (folder := args.output / name).joinpath("gt").mkdir(parents=True, exist_ok=True)
        frames = list(read_frames(Path(shutil.copy(args.videos / f"{name}.mp4", folder))))
        rows = [(start, ship, *box, ship <= len(afloat)) for ship, box in enumerate(afloat + moored, 1)]
        for way in filter(None, (frames[start + 1 :], frames[:start][::-1])):
            tracker.reset()
            for box in afloat + moored:
                tracker.add(frames[start].pixels, box, 0)
            for frame in way:
                for ship, (box, _, state) in tracker.update_all(
                    frame.pixels, abs(frame.time - frames[start].time)
                ).items():
                    if state is State.LOST:
                        tracker.remove(ship)
                    else:
                        rows.append(
                            (frame.number, ship, *box, ship <= len(afloat) and state is State.VISIBLE)
                        )
        np.savetxt(
            folder / "gt/gt.txt",
            np.array(sorted(rows)) + np.array([1, 0, 1, 1, 0, 0, 0]),
            "%d,%d" + ",%.1f" * 4 + ",%d",
        )


if __name__ == "__main__":
    main()
