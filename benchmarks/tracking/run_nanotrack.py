"""Write NanoTrack v2's boxes for a dataset, for `siamol eval --results`.

python benchmarks/tracking/run_nanotrack.py MODELS DATASET -o results/NanoTrack
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from siamol.evaluation.experiments import labelled_sequences
from siamol.evaluation.results import format_boxes
from siamol.video.sources import read_frames
from twin_det.files.outputs import write_text


def nanotrack(models: Path) -> cv2.Tracker:
    """It takes BGR frames and whole pixels."""
    settings = cv2.TrackerNano.Params()
    settings.backbone = str(models / "nanotrack_backbone_sim.onnx")
    settings.neckhead = str(models / "nanotrack_head_sim.onnx")
    return cv2.TrackerNano.create(settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", type=Path)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    for sequence in labelled_sequences(args.dataset):
        frames = (cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR) for frame in read_frames(sequence.frames))
        tracker = nanotrack(args.models)
        tracker.init(next(frames), sequence.boxes[0].round().astype(int).tolist())
        boxes = [sequence.boxes[0], *(tracker.update(frame)[1] for frame in frames)]
        write_text(args.output / f"{sequence.name}.txt", format_boxes(np.array(boxes), sequence))


if __name__ == "__main__":
    main()
