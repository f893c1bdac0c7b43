"""A tracker's boxes for a dataset: made by running ours, or read from another's result files."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from twin_det.files.errors import InputError
from twin_det.files.images import list_files

from ..boxfiles import read_boxes
from ..tracking.states import State
from ..video.job import follow
from ..video.sources import read_frames
from ..video.starts import Start
from .metrics import Scores, score
from .sequences import Sequence

if TYPE_CHECKING:
    from ..tracking.tracker import SiamOL

# OTB's own toolkit starts Tiger1 at its sixth frame, and so do most published results.
_OTB_LATE_STARTS = {"tiger1": 5}


class Result(NamedTuple):
    boxes: np.ndarray  # 0-based corner boxes
    called_visible: np.ndarray | None = None
    first_frame: int = 0

    def scores(self, sequence: Sequence) -> Scores:
        return score(self.boxes, sequence.boxes[self.first_frame :], self.called_visible)


def track_sequence(tracker: "SiamOL", sequence: Sequence) -> Result:
    """One pass, from the first frame's box."""
    steps = follow(tracker, read_frames(sequence.frames), [Start(0, tuple(sequence.boxes[0]))])
    estimates = [estimates[1] for _, estimates in steps]
    if len(estimates) != len(sequence.boxes):
        raise InputError(f"{sequence.frames}: has {len(estimates)} frames for {len(sequence.boxes)} boxes")
    visible = np.array([estimate.state is State.VISIBLE for estimate in estimates])
    return Result(np.array([estimate.box for estimate in estimates]), visible)


def read_results(folder: Path, sequences: list[Sequence]) -> list[Result]:
    """A text file for each sequence, with its name, and with boxes that count pixels as its labels do."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = {_plain(path.stem): path for path in list_files(folder, {".txt", ".csv"}, recursive=True)}
    results = []
    for sequence in sequences:
        path = files.get(_plain(sequence.name)) or files.get(_plain(f"{sequence.name}_001"))  # GOT-10k's form
        if path is None:
            raise InputError(f"{folder}: has no file {sequence.name}.txt")
        boxes = read_boxes(path)
        skipped = len(sequence.boxes) - len(boxes)
        if skipped not in (0, _OTB_LATE_STARTS.get(sequence.name.lower())):
            raise InputError(f"{path}: has {len(boxes)} boxes for {len(sequence.boxes)} frames")
        results.append(Result(boxes - (sequence.origin, sequence.origin, 0, 0), first_frame=skipped))
    return results


def format_boxes(boxes: np.ndarray, sequence: Sequence) -> str:
    """The text of a result file."""
    shifted = boxes + np.array([sequence.origin, sequence.origin, 0, 0])
    return "".join(",".join(f"{value:.2f}" for value in box) + "\n" for box in shifted)


def _plain(name: str) -> str:
    return re.sub(r"[-_. ]", "-", name.lower())
