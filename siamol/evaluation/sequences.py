"""Labelled sequences in the OTB, UAV123, LaSOT, GOT-10k and TLD layouts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twin_det.files.errors import InputError, blame
from twin_det.files.images import list_files, list_images
from twin_det.files.labels.records import child

from ..boxfiles import read_boxes

VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ts", ".webm"})

# The OTB sequences whose labels do not begin at the first picture, and the pictures that they skip.
_OTB_SKIPS = {"david": 299}
# The OTB sequences whose pictures go on after the labels end.
_OTB_LONGER = {"david", "diving", "football1", "freeman3", "freeman4"}
_FLAG_FILES = ("absence.label", "full_occlusion.txt", "out_of_view.txt")


@dataclass(frozen=True)
class Sequence:
    name: str
    frames: list[Path] | Path  # pictures, or a video
    boxes: np.ndarray  # 0-based corner boxes, NaN where the target is hidden
    origin: int  # what the dataset's own files call the first pixel

    @property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.boxes[:, 0])


def find_sequences(root: Path) -> list[Sequence]:
    """Every labelled sequence in or under `root`."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    texts = list_files(root, {".txt"}, recursive=True)
    sequences = [*_uav123(texts), *(found for text in texts if (found := _in_folder(text)))]
    names = [sequence.name for sequence in sequences]
    if len(set(names)) < len(names):
        raise InputError(f"{root}: holds two sequences named {max(names, key=names.count)}")
    return sequences


def _in_folder(labels: Path) -> Sequence | None:
    """The layouts that keep the labels beside the frames."""
    folder, stem = labels.absolute().parent, labels.stem.lower()
    otb = re.fullmatch(r"groundtruth_rect(?:[._](\d+))?", stem)
    if not (otb or stem in ("groundtruth", "gt")) or not labels.stat().st_size:  # OTB has an empty file
        return None
    if stem == folder.name.lower() == "gt":  # MOTChallenge's
        return None
    pictures = child(folder, "img")
    images, videos = list_images(pictures or folder), list_files(folder, VIDEO_SUFFIXES)
    frames: list[Path] | Path = videos[0] if videos and not images else images
    boxes = read_boxes(labels)
    if stem == "gt":  # TLD has the two corners, inclusive
        boxes[:, 2:] += 1 - boxes[:, :2]
    for flags in filter(None, (child(folder, name) for name in _FLAG_FILES)):
        with blame(flags, "expected a 0 or 1 for each frame", IndexError):
            boxes[np.array(re.findall(r"\d+", flags.read_text("utf-8-sig")), int) > 0] = np.nan
    if isinstance(frames, list) and folder.name.lower() in _OTB_LONGER and len(frames) > len(boxes):
        frames = frames[_OTB_SKIPS.get(folder.name.lower(), 0) :][: len(boxes)]
    name = f"{folder.name}-{otb[1]}" if otb and otb[1] else folder.name
    got10k = stem == "groundtruth" and not pictures
    return _sequence(name, labels, frames, boxes, origin=0 if got10k else 1)


def _uav123(texts: list[Path]) -> Iterator[Sequence]:
    """`anno/SET/car1_2.txt` labels the frames of `data_seq/SET/car1` that follow those of `car1_1.txt`."""
    subsets = {labels.absolute().parent.name.lower() for labels in texts}
    for labels in texts:
        subset = labels.absolute().parent
        data = child(subset.parent.parent, "data_seq") if subset.parent.name.lower() == "anno" else None
        if data is None or subset.name == "att":
            continue
        if subset.name.lower() == "uav20l" and "uav123" in subsets:
            continue  # another benchmark on the same frames, which is scored when its own folder is named
        videos = child(data, subset.name, "UAV123") or data
        video, part = labels.stem, 0
        if not (videos / video).is_dir() and (match := re.fullmatch(r"(.+)_(\d+)", video)):
            video, part = match[1], int(match[2])
        boxes = read_boxes(labels)
        frames = list_images(videos / video) if (videos / video).is_dir() else []
        if part:
            frames = frames[_part_start(labels, video, part, len(frames)) :][: len(boxes)]
        yield _sequence(labels.stem, labels, frames[: len(boxes)], boxes, origin=1)


def _part_start(labels: Path, video: str, part: int, frames: int) -> int:
    """From the dataset's `configSeqs.m` where it is there, and otherwise from the lengths of the parts."""
    subset = labels.absolute().parent
    if index := child(subset.parent.parent, "configSeqs.m"):
        pattern = rf"'{re.escape(labels.stem)}'[^\n]*{re.escape(subset.name)}[\\/][^\n]*'startFrame',\s*(\d+)"
        if match := re.search(pattern, index.read_text("latin-1")):
            return int(match[1]) - 1
    parts = [
        path for path in list_files(subset, {".txt"}) if re.fullmatch(rf"{re.escape(video)}_\d+", path.stem)
    ]
    lengths = [len(read_boxes(path)) for path in parts]
    before = lengths[: [path.name for path in parts].index(labels.name)]
    for shared in (0, 1):  # a part may begin on the last frame of the one before
        if sum(lengths) - shared * (len(parts) - 1) == frames:
            return sum(before) - shared * len(before)
    if part == 1:
        return 0
    raise InputError(f"{labels}: cannot tell at which frame it starts; put configSeqs.m beside anno/")


def _sequence(name: str, labels: Path, frames: list[Path] | Path, boxes: np.ndarray, origin: int) -> Sequence:
    if isinstance(frames, list) and len(frames) != len(boxes):
        raise InputError(f"{labels}: has {len(boxes)} boxes for {len(frames)} frames")
    boxes[~(np.isfinite(boxes).all(1) & (boxes[:, 2:] > 0).all(1))] = np.nan
    if np.isnan(boxes[0, 0]):
        raise InputError(f"{labels}: the first frame has no box")
    boxes[:, :2] -= origin
    return Sequence(name, frames, boxes, origin)
