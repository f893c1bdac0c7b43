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

_WATER = np.s_[100:300]  # the rows in which the ships sail


def write_clip(path: Path) -> None:
    rng = np.random.default_rng(0)
    with video_writer(path) as write:
        for number, shot in enumerate(drawn_crossing("full", rng).shots(rng)):
            cv2.putText(shot.frame, "simulated", (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (30, 30, 30))
            write(Frame(number, number / DEFAULT_FPS, shot.frame), {})


def write_stills(video: Path, path: Path) -> None:
    """Before, during and after the hide, one above the other."""
    frames = [frame.pixels for frame in read_frames(video)]
    stills = [frames[int(share * len(frames))][_WATER] for share in (0.2, 0.5, 0.85)]
    cv2.imwrite(str(path), np.vstack(stills)[..., ::-1])


def demo(folder: Path) -> None:
    """Make a simulated clip in FOLDER, and track its ships with no box given."""
    folder.mkdir(parents=True, exist_ok=True)
    clip = folder / "simulated_crossing.mp4"
    write_clip(clip)
    video, stills = folder / "track.mp4", folder / "track_stills.jpg"
    outputs = Outputs(folder / "track.csv", video, folder / "track.png")
    count = run_job(AutoTracker, lambda _: read_frames(clip), None, outputs)
    write_stills(video, stills)
    print(f"Tracked {count} frames of {clip}, as `siamol track --auto` does")
    print(f"See {video}, {stills}, {outputs.table} and {outputs.plot}")


if __name__ == "__main__":
    run(single(demo))
