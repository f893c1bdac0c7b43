"""The training images and their objects, read or rendered when they are first needed."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from detectron2.config import CfgNode
from numpy.random import Generator

from ..files.errors import InputError
from ..files.images import to_grey
from ..files.labels.records import Record
from ..rasters.scenes import Greys, open_scene, scene_zoom
from ..weights import is_camera
from .outlines import hull_of

_FRAME_SIDE = 1040  # the longest at which a camera's frame is kept
# An object is a row of x1, y1, x2, y2, its class, its hull's axis as x, y and width, and its label's offset.
BOX, CLASS, AXIS, WIDTH, OFFSET = np.s_[:, :4], np.s_[:, 4], np.s_[:, 5:7], np.s_[:, 7], np.s_[:, 8:]


def read_record(record: Record, settings: CfgNode) -> tuple[np.ndarray, np.ndarray | None]:
    """The record's image as detection sees it, H×W×C in `INPUT.FORMAT`; and a georeferenced one's zoom."""
    if "window" in record:
        from ..review.dataset import cut_windows

        source, windows, number = record["window"]
        images, zoom = cut_windows(source, windows, _greys(settings))
        return _in_format(images[number], settings.FORMAT), zoom
    with open_scene(record["file_name"], _greys(settings)) as scene:
        if (scene.height, scene.width) != (record["height"], record["width"]):
            raise InputError(
                f"{record['file_name']}: is {scene.width}×{scene.height} pixels, but its labels were made "
                f"for {record['width']}×{record['height']}"
            )
        image, zoom = scene.rows(0, scene.height), scene_zoom(scene.geo, scene.wide) if scene.geo else None
    return _in_format(image, settings.FORMAT), zoom


def _greys(settings: CfgNode) -> Greys:
    return Greys(settings.SAR.CALIBRATE_PICTURES, settings.SAR.WIDE_RANGE)


def _each(cfg: CfgNode, key: str, default: object) -> list[Any]:
    """The list under that key of `DATASETS`, which has an item for each training set."""
    count = len(cfg.DATASETS.TRAIN)
    if len(cfg.DATASETS[key]) not in (0, count):
        raise InputError(f"DATASETS.{key} needs an item for each of the {count} in DATASETS.TRAIN, or none")
    return list(cfg.DATASETS[key] or [default] * count)


def _in_format(image: np.ndarray, colours: str) -> np.ndarray:
    if colours == "L" or image.ndim == 2:
        return to_grey(image)[..., None].repeat(len(colours), 2)
    return image if colours == "RGB" else np.ascontiguousarray(image[..., ::-1])


def _shrunk(
    image: np.ndarray, objects: np.ndarray, record: Record, camera: CfgNode
) -> tuple[np.ndarray, np.ndarray]:
    side = camera.CROP[0] * 0.8 if "squeeze" in record else _FRAME_SIDE
    size = np.array(image.shape[1::-1])
    kept = np.rint(size * min(side / size.max(), 1)).clip(1).astype(int)
    objects[BOX] *= np.tile(kept / size, 2)
    return cv2.resize(image, kept.tolist(), interpolation=cv2.INTER_AREA), objects


@dataclass
class Source:
    image: np.ndarray
    objects: np.ndarray  # boxes lie on the ships: their labels' offset is added
    zoom: np.ndarray | None  # for a scene, whose pixels have a size
    rendered: bool  # the simulator has varied its scale and its radar already
    _halves: list[np.ndarray] = field(default_factory=list)

    def halved(self, times: int) -> np.ndarray:
        while len(self._halves) < times:
            image = self._halves[-1] if self._halves else self.image
            size = [-(-side // 2) for side in image.shape[1::-1]]
            self._halves.append(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
        return self._halves[times - 1] if times else self.image

    @property
    def size(self) -> np.ndarray:
        return np.array(self.image.shape[1::-1])

    @cached_property
    def clutter(self) -> float:
        """How uneven the image is outside its ships: low on open sea, high in a harbour."""
        image = self.image.copy()
        sea = np.median(image[::4, ::4])
        for x1, y1, x2, y2 in self.objects[BOX].astype(int).clip(0):
            image[y1:y2, x1:x2] = sea
        return float(cv2.blur(image, (9, 9))[::2, ::2].std())

    @cached_property
    def sea(self) -> float:
        """The grey of its darker parts."""
        means = cv2.blur(self.image, (15, 15))[::8, ::8]
        return float(np.percentile(means[means > 0], 12)) if 2 * np.count_nonzero(means) > means.size else 0.0

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray((self.objects[:, 2:4] - self.objects[:, :2]).max(1))


class Sources:
    """A record's `dataset` is its place in `DATASETS.TRAIN`."""

    def __init__(self, cfg: CfgNode, records: list[Record]) -> None:
        self._input, self._records = cfg.INPUT, records
        self._datasets = np.array([record.get("dataset", 0) for record in records])
        self._members = {number: np.flatnonzero(self._datasets == number) for number in set(self._datasets)}
        self._offsets = _each(cfg, "LABEL_OFFSETS", cfg.INPUT.SAR.LABEL_OFFSET)
        self.weighted = bool(cfg.DATASETS.SHARES)
        weights, shares = np.ones(len(records)), _each(cfg, "SHARES", 1)
        for number, members in self._members.items() if self.weighted else ():
            weights[members] = shares[number] / len(members)
        self._cumulative = weights.cumsum() / weights.sum()
        self._mistakes = {
            number: [(int(index), spot) for index in members for spot in records[index].get("mistakes", ())]
            for number, members in self._members.items()
        }
        self._cache: dict[int, Source] = {}
        self._room = cfg.DATALOADER.CACHE_GB * 1e9
        self._camera = is_camera(cfg)
        self._last: tuple[int, Source] | None = None

    def draw(self, rng: Generator) -> int:
        """Any image, by its dataset's share."""
        return int(np.searchsorted(self._cumulative, rng.random()))

    def draw_like(self, index: int, rng: Generator) -> int:
        """An image of the same dataset."""
        return int(rng.choice(self._members[self._datasets[index]]))

    def mistakes_like(self, index: int) -> list[tuple[int, list[float]]]:
        """Images of the same dataset, each with a place where the starting weights are wrong."""
        return self._mistakes[self._datasets[index]]

    def __getitem__(self, index: int) -> Source:
        if index in self._cache:
            return self._cache[index]
        if not self._last or self._last[0] != index:
            self._last = index, self._load(index)
        source = self._last[1]
        if (needed := source.image.nbytes * (4 / 3 if self._camera else 1)) <= self._room:
            self._cache[index] = source
            self._room -= needed
        return source

    def _load(self, index: int) -> Source:
        record = self._records[index]
        zoom: np.ndarray | None
        if "render" in record:
            values, matrix, side, items = record["render"]()
            with open_scene(values, _greys(self._input)) as scene:
                grey = cv2.warpAffine(scene.rows(0, scene.height), matrix, (side, side))
            image, zoom = _in_format(grey, self._input.FORMAT), np.ones(2)
        else:
            (image, zoom), items = read_record(record, self._input), record["annotations"]
        drawn = "render" not in record
        offset = self._offsets[self._datasets[index]] if drawn else (0, 0)
        rows = [
            [*a["bbox"], a["category_id"], *hull_of(a, drawn), *offset] for a in items if not a["iscrowd"]
        ]
        objects = np.array(rows, float).reshape(-1, 10)
        objects[:, :2] += offset
        objects[:, 2:4] += objects[:, :2]
        if self._camera:  # a photograph is kept no larger than a mosaic can show it
            image, objects = _shrunk(image, objects, record, self._input.CAMERA)
        return Source(image, objects, zoom, rendered=not drawn)
