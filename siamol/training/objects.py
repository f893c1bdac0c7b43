"""The labelled objects that training draws from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twin_det.files.errors import InputError
from twin_det.files.labels import read_labels

from ..evaluation.sequences import find_sequences
from ..geometry import centred

MIN_SIDE = 8  # pixels
MIN_AREA = 24**2


@dataclass(frozen=True)
class Sighting:
    """An object in one picture."""

    picture: str
    box: np.ndarray  # centred
    outline: Sequence[np.ndarray] = ()  # polygons of (x, y) rows


@dataclass(frozen=True)
class Track:
    """An object's sightings in order. One from a still has a single sighting."""

    sightings: list[Sighting]
    category: int


def read_tracks(path: Path) -> list[Track]:
    """The objects of a folder of sequences, or of stills with COCO, VOC or YOLO labels."""
    tracks = []
    for sequence in find_sequences(path) if path.is_dir() else ():
        if not isinstance(sequence.frames, list):
            raise InputError(f"{sequence.frames}: training needs a folder of frames, not a video")
        pairs = zip(sequence.frames, centred(sequence.boxes), strict=True)
        tracks.append(Track([Sighting(str(frame), box) for frame, box in pairs if _large(box)], 0))
    for record in () if tracks else read_labels(path).records:
        for item in record["annotations"]:
            if not item["iscrowd"] and _large(box := centred(item["bbox"])):
                outline = [np.reshape(polygon, (-1, 2)) for polygon in item.get("segmentation", ())]
                tracks.append(Track([Sighting(record["file_name"], box, outline)], item["category_id"]))
    tracks = [track for track in tracks if track.sightings]
    if not tracks:
        raise InputError(f"{path}: holds no object of at least {MIN_AREA} square pixels")
    return tracks


def _large(box: np.ndarray) -> bool:
    return bool(box[2:].min() >= MIN_SIDE and box[2:].prod() >= MIN_AREA)


class Collection:
    """Several datasets, each drawn from with its own weight."""

    def __init__(self, paths: Sequence[str], weights: Sequence[float] = ()) -> None:
        if not paths:
            raise InputError("name at least one dataset to train on")
        if weights and (len(weights) != len(paths) or min(weights) <= 0):
            raise InputError(f"SIAMOL.TRAIN.DATASET_WEIGHTS: expected {len(paths)} positive numbers")
        self.datasets = [read_tracks(Path(path)) for path in paths]
        shares = np.array(weights or [len(dataset) ** 0.5 for dataset in self.datasets])
        self.shares = shares / shares.sum()
        self.classes = defaultdict(list)
        for number, dataset in enumerate(self.datasets):
            for track in dataset:
                self.classes[number, track.category].append(track)

    def draw(self, rng: np.random.Generator) -> tuple[Track, Track]:
        """An object, and one of the same class. Where the class is small they may be the same."""
        number = int(rng.choice(len(self.datasets), p=self.shares))
        track = self.datasets[number][rng.integers(len(self.datasets[number]))]
        kin = self.classes[number, track.category]
        return track, kin[rng.integers(len(kin))]
