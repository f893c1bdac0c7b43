"""From labelled radar images to one augmented training example."""

from typing import Any

import cv2
import numpy as np
from detectron2.config import CfgNode
from numpy.random import Generator

from ..files.labels.records import Record
from . import radar
from .sources import BOX, Source, Sources
from .views import View, example, mosaic, moved, pixel_matrix

_WINDOW = 96  # the side of the window around one bright spot in a scene
_PASTE_MARGIN = 8  # pixels around a pasted ship, over which its echo fades out
_BERTHS = 5  # places that are tried for it
_OPEN_WATER, _DARK = 10, 40  # the most clutter in a pasted ship's image, and the brightest water it lands on


class SarMapper:
    """Makes training examples that depend on the generator they are given, and on nothing else."""

    def __init__(self, cfg: CfgNode, records: list[Record]) -> None:
        self.input, self.sar = cfg.INPUT, cfg.INPUT.SAR
        self.sources = Sources(cfg, records)

    def __call__(self, index: int, rng: Generator) -> dict[str, Any]:
        return example(*self.views(index, 1, rng)[0])

    def views(self, index: int, kind: float, rng: Generator) -> list[View]:
        """What takes one image's place in a batch. `kind`, from 0 to 1, is the same for the whole batch."""
        if kind < self.sar.WINDOWS:
            size, count = np.full(2, _WINDOW), max(self.sar.CROP_SIZE // _WINDOW, 1) ** 2
            return [self._piece(self.sources.draw(rng), size, rng) for _ in range(count)]
        return [self._crop(index, rng) if self.sar.CROP_SIZE else self._whole(index, rng)]

    def _whole(self, index: int, rng: Generator) -> View:
        source, sides = self.sources[index], self.input.MIN_SIZE_TRAIN
        short = (
            rng.integers(sides[0], sides[1] + 1)
            if self.input.MIN_SIZE_TRAIN_SAMPLING == "range"
            else rng.choice(sides)
        )
        linear = self._turn(rng) * _scale(source, short, self.input.MAX_SIZE_TRAIN)
        size = np.rint(np.abs(linear) @ source.size).astype(int)
        return self._finish(index, *self._warp(source, linear, source.size / 2, size), rng)

    def _crop(self, index: int, rng: Generator) -> View:
        side = self.sar.CROP_SIZE
        if rng.random() >= self.sar.MOSAIC:
            return self._single(index, np.array([side, side]), rng)
        count = rng.choice(self.sar.MOSAIC_ACROSS)
        cuts = (np.arange(1, count) + rng.uniform(-0.5, 0.5, (2, 1)) * (2 / count) ** 2) * side / count
        columns, rows = ([0, *cut.astype(int), side] for cut in cuts)
        first = [index]
        return mosaic(
            columns,
            rows,
            lambda size: self._piece(first.pop() if first else self.sources.draw(rng), size, rng),
        )

    def _single(self, index: int, size: np.ndarray, rng: Generator) -> View:
        """Among mosaics, a crop in one piece goes to a long hull, which their pieces would cut."""
        if not self.sar.MOSAIC:
            return self._piece(index, size, rng)
        choices = (index, *(self.sources.draw(rng) for _ in range(5)))
        index = max(choices, key=lambda choice: self.sources[choice].lengths.max(initial=0))
        source = self.sources[index]
        return self._around(index, source.objects[np.argsort(-source.lengths)[:1]][BOX], size, rng)

    def _piece(self, index: int, size: np.ndarray, rng: Generator) -> View:
        if (mistakes := self.sources.mistakes_like(index)) and rng.random() < self.sar.ON_MISTAKE:
            index, spot = mistakes[rng.integers(len(mistakes))]
            return self._around(index, np.tile(spot, (1, 2)) + np.array([-16, -16, 16, 16]), size, rng)
        if rng.random() < self.sar.PREFER_CLUTTER and not self.sources[index].rendered:
            choices = (index, *(self.sources.draw_like(index, rng) for _ in range(3)))
            index = max(choices, key=lambda choice: self.sources[choice].clutter)
        ships = self.sources[index].objects[BOX]
        return self._around(index, ships if rng.random() < self.sar.ON_SHIP else ships[:0], size, rng)

    def _around(self, index: int, boxes: np.ndarray, size: np.ndarray, rng: Generator) -> View:
        """A piece that shows one of the `boxes`, or any place if there are none."""
        source = self.sources[index]
        spread = self.sar.SCALE_JITTER * rng.normal(size=3).clip(-2.5, 2.5)
        unscaled = source.rendered or rng.random() < self.sar.UNSCALED
        zoom = _scale(source, self.input.MIN_SIZE_TEST, self.input.MAX_SIZE_TEST)  # as evaluation will see it
        linear = self._turn(rng) * zoom * (1 if unscaled else np.exp(spread[0] + spread[1:] / 4))
        extent = np.abs(np.linalg.inv(linear)) @ size  # of the piece, in the source's pixels
        if len(boxes):
            box = rng.choice(boxes)
            slack = np.maximum(extent - (box[2:] - box[:2]), extent / 4)
            centre = (box[:2] + box[2:]) / 2 + slack * rng.uniform(-0.55, 0.55, 2)
        else:
            centre = source.size * rng.random(2)
        margin = np.minimum(extent, source.size) / 2
        centre = centre.clip(margin, source.size - margin)
        centre = np.rint(centre - extent / 2) + extent / 2 if unscaled else centre
        return self._finish(index, *self._warp(source, linear, centre, size), rng)

    def _finish(self, index: int, image: np.ndarray, objects: np.ndarray, rng: Generator) -> View:
        if self.sources[index].rendered:
            return radar.rougher_or_calmer(image, rng), objects
        share = image[..., 0].size / self.sar.CROP_SIZE**2 if self.sar.CROP_SIZE else 1
        here = self.sources[index]
        tries = int(self.sar.PASTED_SHIPS * share + rng.random())
        for _ in range(tries if len(here.objects) or here.clutter <= _OPEN_WATER else 0):  # or it may be land
            other = self.sources.draw_like(index, rng) if len(here.objects) else self.sources.draw(rng)
            objects = self._paste(self.sources[other], image, objects, here.sea, rng)
        return radar.other_radar(image, objects[BOX], self.sar, rng), objects

    def _paste(
        self, source: Source, image: np.ndarray, objects: np.ndarray, sea: float, rng: Generator
    ) -> np.ndarray:
        """Adds a lone ship of open water to `image`, if there is a berth for it."""
        if not len(source.objects) or source.rendered or source.clutter > _OPEN_WATER:
            return objects
        ship = rng.choice(source.objects)
        corner = np.floor(ship[:2]) - _PASTE_MARGIN
        extent = np.ceil(ship[2:4]) + _PASTE_MARGIN - corner
        turn = self._turn(rng)
        size = (np.abs(turn) @ extent).astype(int)
        if (place := _berth(image, objects, size, min(1.3 * sea + 3, _DARK), rng)) is None:
            return objects
        x, y = place
        water = image[y : y + size[1], x : x + size[0]]
        patch, found = self._warp(source, turn, corner + extent / 2, size)
        if patch[[0, -1]].mean() > 2 * _DARK:  # little of the ship would stand above so bright a sea
            return objects
        water[:] = radar.add_echo(water, patch, _PASTE_MARGIN)
        found[BOX] += (x, y, x, y)
        return np.vstack([objects, found])

    def _turn(self, rng: Generator) -> np.ndarray:
        if self.sar.DIHEDRAL:
            return rng.permutation(np.diag(rng.choice([-1.0, 1.0], 2)))
        axes = np.array([name == self.input.RANDOM_FLIP for name in ("horizontal", "vertical")])
        return np.diag(np.where(axes & (rng.random() < 0.5), -1.0, 1.0))

    def _warp(self, source: Source, linear: np.ndarray, centre: np.ndarray, size: np.ndarray) -> View:
        """The view of `size` pixels around `centre`."""
        shift = size / 2 - linear @ centre
        matrix = pixel_matrix(linear, shift)
        stretch = np.abs(np.linalg.det(linear))
        edge = cv2.BORDER_CONSTANT if self.sar.CROP_SIZE else cv2.BORDER_REPLICATE
        flags = cv2.INTER_CUBIC if stretch > 1.01 and self.sar.CROP_SIZE else cv2.INTER_LINEAR
        image = np.atleast_3d(cv2.warpAffine(source.image, matrix, size.tolist(), None, flags, edge))
        return image, moved(source.objects, linear, shift, size)


def _berth(
    image: np.ndarray, objects: np.ndarray, size: np.ndarray, brightest: float, rng: Generator
) -> np.ndarray | None:
    """A corner for a patch of that size whose ship lies on free water, close to a shore if there is one."""
    room = np.array(image.shape[1::-1]) - size
    if (room <= 0).any():
        return None
    best, shore = None, -1.0
    for place in rng.integers(room, size=(_BERTHS, 2)):
        first, last = place + _PASTE_MARGIN, place + size - _PASTE_MARGIN
        if ((objects[:, :2] <= last) & (objects[:, 2:4] >= first)).all(1).any():
            continue
        around = image[place[1] : place[1] + size[1], place[0] : place[0] + size[0]].mean()
        if around > shore and image[first[1] : last[1], first[0] : last[0]].mean() <= brightest:
            best, shore = place, around
    return best


def _scale(source: Source, short: int, long: int) -> np.ndarray:
    """Along x and y: by the size of a scene's pixels on the ground, or to a picture's `short` side."""
    fit = min(short / source.size.min(), long / source.size.max()) if short else 1.0
    return np.full(2, fit) if source.zoom is None else source.zoom
