"""`python -m siamol.demo OUT_DIR` finds simulated ships, and follows one as it passes behind a ferry."""

from pathlib import Path

import cv2
import numpy as np

from twin_det.files.command import run, single

from .simulation.drawn import drawn_crossing
from .video.annotated import video_writer
from .video.decoding import Frame
from .video.job import Outputs, run_job
from .video.sources import DEFAULT_FPS, read_frames
from .watching.auto import AutoTracker


def write_clip(path: Path) -> None:
    rng = np.random.default_rng(0)
    with video_writer(path) as write:
        for number, shot in enumerate(drawn_crossing("full", rng).shots(rng)):
            cv2.putText(shot.frame, "simulated", (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (30, 30, 30))
            write(Frame(number, number / DEFAULT_FPS, shot.frame), {})


def demo(folder: Path) -> None:
    """Make a simulated clip in FOLDER, and track its ships with no box given."""
    folder.mkdir(parents=True, exist_ok=True)
    clip = folder / "simulated_crossing.mp4"
    write_clip(clip)
    outputs = Outputs(folder / "track.csv", folder / "track.mp4", folder / "track.png")
    count = run_job(AutoTracker, lambda _: read_frames(clip), None, outputs)
    print(f"Tracked {count} frames of {clip}, as `siamol track --auto` does")
    print(f"See {outputs.video}, {outputs.table} and {outputs.plot}")


if __name__ == "__main__":
    run(single(demo))
