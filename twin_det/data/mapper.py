"""From labelled images to one augmented training example."""

from typing import Any

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.structures import Boxes, Instances
from numpy.random import Generator

from ..files.errors import InputError
from ..files.images import to_grey
from ..files.labels.records import Record
from ..rasters.scenes import open_scene, scene_zoom
from . import radar

_MIN_VISIBLE = 0.25  # a ship with a smaller share of its box inside a crop loses its label
_PASTE_MARGIN = 8  # pixels around a pasted ship, over which its echo fades out
_OPEN_WATER, _DARK = 10, 40  # the most clutter in a pasted ship's image, and the brightest water it lands on
_CACHE_PIXELS = 400_000_000  # a training set smaller than this is decoded only once


def read_record(record: Record, settings: CfgNode) -> tuple[np.ndarray, np.ndarray | None]:
    """The record's image as detection sees it, H×W×C in `INPUT.FORMAT`; and a georeferenced one's zoom."""
    with open_scene(record["file_name"], settings.SAR.CALIBRATE_PICTURES) as scene:
        if (scene.height, scene.width) != (record["height"], record["width"]):
            raise InputError(
                f"{record['file_name']}: is {scene.width}×{scene.height} pixels, but its labels were made "
                f"for {record['width']}×{record['height']}"
            )
        image, zoom = scene.rows(0, scene.height), scene_zoom(scene.geo) if scene.geo else None
    if settings.FORMAT == "L" or image.ndim == 2:
        return to_grey(image)[..., None].repeat(len(settings.FORMAT), 2), zoom
    return image if settings.FORMAT == "RGB" else np.ascontiguousarray(image[..., ::-1]), zoom


class SarMapper:
    """Makes training examples that depend on the generator they are given, and on nothing else."""

    def __init__(self, cfg: CfgNode, records: list[Record]) -> None:
        self.input = cfg.INPUT
        self.sar = cfg.INPUT.SAR
        self.records = records
        pixels = sum(r["width"] * r["height"] for r in records) * len(cfg.MODEL.PIXEL_MEAN)
        self.keeps_all = pixels < _CACHE_PIXELS
        self.cache: dict[int, tuple[np.ndarray, np.ndarray | None]] = {}
        self.clutter: dict[int, float] = {}

    def __call__(self, index: int, rng: Generator) -> dict[str, Any]:
        image, objects = self._crop(index, rng) if self.sar.CROP_SIZE else self._whole(index, rng)
        for _ in range(self.sar.PASTED_SHIPS):
            objects = self._paste(image, objects, rng)
        instances = Instances(image.shape[:2])
        instances.gt_boxes = Boxes(torch.from_numpy(objects[:, :4] - np.tile(self.sar.LABEL_OFFSET, 2)))
        instances.gt_classes = torch.from_numpy(objects[:, 4]).long()
        return {"image": torch.from_numpy(image).permute(2, 0, 1), "instances": instances}

    def _whole(self, index: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        size = np.array([self.records[index]["width"], self.records[index]["height"]])
        sides = self.input.MIN_SIZE_TRAIN
        short = (
            rng.integers(sides[0], sides[1] + 1)
            if self.input.MIN_SIZE_TRAIN_SAMPLING == "range"
            else rng.choice(sides)
        )
        linear = self._turn(rng) * self._scale(index, short, self.input.MAX_SIZE_TRAIN)
        return self._warp(index, linear, size / 2, np.rint(np.abs(linear) @ size).astype(int), rng)

    def _crop(self, index: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        side = self.sar.CROP_SIZE
        if rng.random() >= self.sar.MOSAIC:
            return self._piece(index, np.array([side, side]), rng)
        x, y = rng.integers(side // 4, 3 * side // 4, 2)
        corners = ((0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side))
        indices = (index, *rng.integers(len(self.records), size=3))
        pieces, objects = [], []
        for source, (x1, y1, x2, y2) in zip(indices, corners, strict=True):
            piece, found = self._piece(source, np.array([x2 - x1, y2 - y1]), rng)
            pieces.append(piece)
            objects.append(found + np.array([x1, y1, x1, y1, 0]))
        return np.vstack([np.hstack(pieces[:2]), np.hstack(pieces[2:])]), np.vstack(objects)

    def _piece(self, index: int, size: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        if rng.random() < self.sar.PREFER_CLUTTER:
            index = max(index, *rng.integers(len(self.records), size=3).tolist(), key=self._clutter)
        spread = self.sar.SCALE_JITTER * rng.normal(size=3).clip(-2.5, 2.5)
        unscaled = self.sar.UNSCALED and rng.random() < self.sar.UNSCALED
        whole = np.array([self.records[index]["width"], self.records[index]["height"]])
        zoom = self._scale(
            index, self.input.MIN_SIZE_TEST, self.input.MAX_SIZE_TEST
        )  # as evaluation will see it
        linear = self._turn(rng) * zoom * (1 if unscaled else np.exp(spread[0] + spread[1:] / 4))
        extent = np.abs(np.linalg.inv(linear)) @ size  # of the piece, in the source's pixels
        ships = self._objects(index)
        if len(ships) and rng.random() < self.sar.ON_SHIP:
            ship = rng.choice(ships)
            slack = np.maximum(extent - (ship[2:4] - ship[:2]), extent / 4)
            centre = (ship[:2] + ship[2:4]) / 2 + slack * rng.uniform(-0.55, 0.55, 2)
        else:
            centre = whole * rng.random(2)
        margin = np.minimum(extent, whole) / 2
        centre = centre.clip(margin, whole - margin)
        return self._warp(
            index, linear, np.rint(centre - extent / 2) + extent / 2 if unscaled else centre, size, rng
        )

    def _paste(self, image: np.ndarray, objects: np.ndarray, rng: Generator) -> np.ndarray:
        """Adds a lone ship of open water to `image`, if the place drawn for it is free and dark."""
        index = int(rng.integers(len(self.records)))
        ships = self._objects(index)
        if not len(ships) or self._clutter(index) > _OPEN_WATER:
            return objects
        ship = rng.choice(ships)
        corner = np.floor(ship[:2]) - _PASTE_MARGIN
        extent = np.ceil(ship[2:4]) + _PASTE_MARGIN - corner
        turn = self._turn(rng)
        size = (np.abs(turn) @ extent).astype(int)
        room = np.array(image.shape[1::-1]) - size
        if (room <= 0).any():
            return objects
        x, y = place = rng.integers(room)
        water = image[y : y + size[1], x : x + size[0]]
        taken = ((objects[:, :2] < place + size) & (objects[:, 2:4] > place)).all(1).any()
        if taken or water.mean() > _DARK:
            return objects
        patch, found = self._warp(index, turn, corner + extent / 2, size, rng)
        if patch[[0, -1]].mean() > 2 * _DARK:  # little of the ship would stand above so bright a sea
            return objects
        water[:] = radar.add_echo(water, patch, _PASTE_MARGIN)
        return np.vstack([objects, found + np.array([x, y, x, y, 0])])

    def _turn(self, rng: Generator) -> np.ndarray:
        if self.sar.DIHEDRAL:
            return rng.permutation(np.diag(rng.choice([-1.0, 1.0], 2)))
        axes = np.array([name == self.input.RANDOM_FLIP for name in ("horizontal", "vertical")])
        return np.diag(np.where(axes & (rng.random() < 0.5), -1.0, 1.0))

    def _warp(
        self, index: int, linear: np.ndarray, centre: np.ndarray, size: np.ndarray, rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The view of `size` pixels around `centre`, and the objects in it as x1, y1, x2, y2, class."""
        shift = size / 2 - linear @ centre
        # Boxes count from a pixel's corner, and OpenCV from its centre.
        matrix = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
        zoomed_in = np.abs(np.linalg.det(linear)) > 1.01
        edge = cv2.BORDER_CONSTANT if self.sar.CROP_SIZE else cv2.BORDER_REPLICATE
        flags = cv2.INTER_CUBIC if zoomed_in and self.sar.CROP_SIZE else cv2.INTER_LINEAR
        image = np.atleast_3d(cv2.warpAffine(self._image(index), matrix, size.tolist(), None, flags, edge))

        objects = self._objects(index)
        full = np.sort(objects[:, :4].reshape(-1, 2, 2) @ linear.T + shift, axis=1)
        seen = full.clip(0, size)
        keep = np.diff(seen, axis=1).prod((1, 2)) > _MIN_VISIBLE * np.diff(full, axis=1).prod((1, 2))
        objects = np.column_stack([seen.reshape(-1, 4), objects[:, 4]])[keep]
        return self._other_radar(image, objects[:, :4], rng), objects

    def _other_radar(self, image: np.ndarray, boxes: np.ndarray, rng: Generator) -> np.ndarray:
        amplitude = image.astype(np.float32)
        if rng.random() < self.sar.SIDE_LOBES:
            amplitude = radar.side_lobes(amplitude, boxes, self.sar.SIDE_LOBE_REACH, rng)
        for share, change in (
            (self.sar.BLUR, radar.blur),
            (self.sar.SPECKLE, radar.speckle),
            (self.sar.GAIN, radar.gain),
        ):
            if rng.random() < share:
                amplitude = np.atleast_3d(change(amplitude, rng))
        return np.rint(amplitude.clip(0, 255)).astype(np.uint8)

    def _read(self, index: int) -> tuple[np.ndarray, np.ndarray | None]:
        if index not in self.cache:
            if not self.keeps_all:
                self.cache.clear()
            self.cache[index] = read_record(self.records[index], self.input)
        return self.cache[index]

    def _image(self, index: int) -> np.ndarray:
        return self._read(index)[0]

    def _scale(self, index: int, short: int, long: int) -> np.ndarray:
        """Along x and y: by the size of a scene's pixels on the ground, or to a picture's `short` side."""
        image, zoom = self._read(index)
        fit = min(short / min(image.shape[:2]), long / max(image.shape[:2])) if short else 1.0
        return np.full(2, fit) if zoom is None else zoom

    def _objects(self, index: int) -> np.ndarray:
        labelled = [
            [*a["bbox"], a["category_id"]] for a in self.records[index]["annotations"] if not a["iscrowd"]
        ]
        objects = np.array(labelled, float).reshape(-1, 5)
        objects[:, :2] += self.sar.LABEL_OFFSET
        objects[:, 2:4] += objects[:, :2]
        return objects

    def _clutter(self, index: int) -> float:
        """How uneven an image is outside its ships: low on open sea, high in a harbour."""
        if index not in self.clutter:
            image = self._image(index).copy()
            sea = np.median(image)
            for x1, y1, x2, y2 in self._objects(index)[:, :4].astype(int).clip(0):
                image[y1:y2, x1:x2] = sea
            self.clutter[index] = float(cv2.blur(image, (9, 9)).std())
        return self.clutter[index]
