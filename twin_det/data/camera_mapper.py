"""From photographs and camera frames to one augmented training example."""

from functools import partial
from typing import Any

import cv2
import numpy as np
from detectron2.config import CfgNode
from numpy.random import Generator

from ..files.errors import InputError
from ..files.labels.records import Record
from ..runtime.boxes import area, shared_area
from .distractors import add_distractors
from .optics import other_camera
from .outlines import outline_of
from .sources import BOX, Source, Sources
from .views import View, example, mosaic, moved, pixel_matrix

_GRIDS = ((1, 1), (1, 2), (1, 2), (2, 1), (2, 2), (2, 2), (3, 2), (3, 3))  # pieces across and down
_ON_SHIP = 0.8  # share of pieces that are placed on a ship
_LEAST, _UNSEEN = 9.0, 5.0  # pixels of length: the least that a ship is shown at, and that keeps its label
_MOST_ZOOM = 1.3
_HIDDEN = 0.55  # the most of a ship's box that a pasted one may cover
_TILTED, _TILT = 0.25, 0.2  # the share of pieces that are, and the steepest slope of their horizon
_GREY = (114, 114, 114)


class CameraMapper:
    """Mosaics of pieces at any scale that detection looks at, with more ships set on their water."""

    def __init__(self, cfg: CfgNode, records: list[Record]) -> None:
        if len(cfg.INPUT.FORMAT) != 3:
            raise InputError(f"INPUT.FORMAT is {cfg.INPUT.FORMAT}; a camera's is RGB or BGR")
        self._camera, self._records = cfg.INPUT.CAMERA, records
        self.sources = Sources(cfg, records)

    def __call__(self, index: int, rng: Generator) -> dict[str, Any]:
        return example(*self.views(index, 1, rng)[0])

    def views(self, index: int, kind: float, rng: Generator) -> list[View]:
        columns, rows = (
            [
                0,
                *((np.arange(1, count) + rng.uniform(-0.25, 0.25, count - 1)) * side / count).astype(int),
                side,
            ]
            for count, side in zip(_GRIDS[rng.integers(len(_GRIDS))], self._camera.CROP, strict=True)
        )
        return [mosaic(columns, rows, partial(self._piece, [index], rng))]

    def _piece(self, first: list[int], rng: Generator, size: np.ndarray) -> View:
        index = first.pop() if first else self.sources.draw(rng)
        source = self.sources[index]
        stretch = np.array([self._records[index].get("squeeze", 1) * np.exp(rng.normal(0, 0.13)), 1])
        least = 0.9 * (size / (source.size * stretch)).max()  # at which it nearly fills the piece
        most = max(least, _MOST_ZOOM)
        ship = rng.choice(source.objects)[:4] if len(source.objects) and rng.random() < _ON_SHIP else None
        if ship is not None:
            sides = np.maximum(ship[2:] - ship[:2], 1) * stretch
            least = np.clip(_LEAST / sides.max(), least, most)
            most = np.clip((size / sides).min(), least, most) if rng.random() < 0.85 else most
        zoom = stretch * _between(least, most, rng)
        extent = size / zoom
        if ship is None:
            centre = source.size * rng.random(2)
        else:
            slack = np.maximum(extent - (ship[2:] - ship[:2]), extent / (3, 8))
            centre = (ship[:2] + ship[2:]) / 2 + slack * rng.uniform(-1, 1, 2) * (0.6, 0.52)
        margin = np.minimum(extent, source.size) / 2
        linear = np.diag(zoom * (rng.choice([-1, 1]), 1))
        shift = size / 2 - linear @ centre.clip(margin, source.size - margin)
        image, objects = _warp(source, linear, shift, size), _shown(source.objects, linear, shift, size)
        # The water is where this picture's own ships float, those beside the piece too.
        waterlines = source.objects[:, 3] * zoom[1] + shift[1]
        afloat = len(waterlines) and source.size.max() > 1.5 * source.size.min()  # a frame, not a portrait
        for _ in range(
            rng.poisson(self._camera.PASTED_SHIPS * size.prod() / np.prod(self._camera.CROP)) if afloat else 0
        ):
            objects = self._paste(image, objects, rng.choice(waterlines), rng)
        if self._camera.DISTRACTORS:
            add_distractors(image, objects[BOX], waterlines.max() if afloat else None, rng)
        if rng.random() < _TILTED:
            image, objects = _tilted(image, objects, rng.uniform(-_TILT, _TILT))
        return other_camera(image, rng), objects[(objects[:, 2:4] - objects[:, :2]).max(1) >= _UNSEEN]

    def _paste(self, image: np.ndarray, objects: np.ndarray, waterline: float, rng: Generator) -> np.ndarray:
        """Sets another picture's ship at that line or in front of it, unless it would hide a ship."""
        if not (cut_out := self._cut_out(rng)):
            return objects
        source, row, outline, squeeze = cut_out
        size, sides = np.array(image.shape[1::-1]), (row[2:4] - row[:2]) * (squeeze, 1)
        zoom = min(_between(_LEAST, 0.8 * size[0], rng) / sides.max(), _MOST_ZOOM)
        linear = np.diag([zoom * squeeze * rng.choice([-1, 1]), zoom * np.exp(rng.normal(0, 0.15))])
        keel = rng.uniform(0, size[0]), waterline + sides[1] * zoom * rng.uniform(0, 0.4) + rng.exponential(5)
        shift = keel - linear @ ((row[0] + row[2]) / 2, row[3])
        added = _shown(row[None], linear, shift, size)
        if not len(added) or (shared_area(objects, added) > _HIDDEN * area(objects)).any():
            return objects
        first = (np.floor(added[0, :2]) - 2).clip(0).astype(int)
        water = image[first[1] : int(added[0, 3]) + 3, first[0] : int(added[0, 2]) + 3]
        ship = _warp(source, linear, shift - first, np.array(water.shape[1::-1]))
        cover = np.zeros(water.shape[:2], np.uint8)
        corners = ((outline @ linear + shift - first - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(cover, [corners], (255,), cv2.LINE_AA, 4)
        alpha = cv2.GaussianBlur(cover, (3, 3), rng.uniform(0.3, 0.7)) / np.float32(255)
        around, haze = np.array(cv2.mean(water)[:3]), rng.uniform(0, 0.35)
        light = np.clip((around.mean() + 20) / 130, 0.2, 1.2) * (1 - haze)
        ship = cv2.transform(ship, np.column_stack([light * np.eye(3), haze * around]))
        water[:] = cv2.blendLinear(ship, water, alpha, 1 - alpha)
        return np.vstack([objects, added])

    def _cut_out(self, rng: Generator) -> tuple[Source, np.ndarray, np.ndarray, float] | None:
        """A whole ship that has an outline: its picture, its row, the outline, and the picture's squeeze."""
        for _ in range(8):
            record = self._records[index := self.sources.draw(rng)]
            items = [item for item in record["annotations"] if not item["iscrowd"]]
            if items and (outline := outline_of(items[number := rng.integers(len(items))])) is not None:
                size = np.array([record["width"], record["height"]])
                if (outline > 3).all() and (outline < size - 3).all() and np.ptp(outline, 0).min() > 4:
                    source = self.sources[index]
                    return (
                        source,
                        source.objects[number],
                        outline * source.size / size,
                        record.get("squeeze", 1),
                    )
        return None


def _shown(objects: np.ndarray, linear: np.ndarray, shift: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The top of a box holds a mast and the shore behind it, so a ship whose hull is cut off has no label."""
    hulls = (0.35 * objects[:, 1] + 0.65 * objects[:, 3]) * linear[1, 1] + shift[1]
    return moved(objects[hulls < size[1]], linear, shift, size)


def _tilted(image: np.ndarray, objects: np.ndarray, slope: float) -> View:
    """Sheared, as by a camera that leans. A box's keel then dips by the whole slope, and its top by less."""
    size = np.array(image.shape[1::-1])
    matrix = np.array([(1, 0, 0), (slope, 1, -slope * size[0] / 2)])
    middles, dips = objects[:, [0, 2]].mean(1), abs(slope) * (objects[:, 2] - objects[:, 0]) / 2
    objects[:, [1, 3]] += (slope * (middles - size[0] / 2))[:, None] + np.outer(dips, (-0.4, 0.9))
    return cv2.warpAffine(image, matrix, size.tolist(), borderValue=_GREY), _shown(
        objects, np.eye(2), np.zeros(2), size
    )


def _warp(source: Source, linear: np.ndarray, shift: np.ndarray, size: np.ndarray) -> np.ndarray:
    """From the halved copy that is nearest in scale, so that shrinking leaves no false detail."""
    image = source.halved(max(int(-np.log2(np.abs(linear).max()) + 0.25), 0))
    matrix = pixel_matrix(linear * source.size / image.shape[1::-1], shift)
    return cv2.warpAffine(image, matrix, size.tolist(), borderValue=_GREY)


def _between(least: float, most: float, rng: Generator) -> float:
    return float(least * (most / least) ** rng.random())
