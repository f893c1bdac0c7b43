"""Pieces of labelled images, their mosaics, and the examples that the model takes."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from detectron2.structures import Boxes, Instances

from .sources import AXIS, BOX, CLASS, OFFSET, WIDTH

_MIN_VISIBLE = 0.25  # a ship with a smaller share of its box inside a crop loses its label
_WHOLE = 0.95  # and with a smaller share than this, its hull's

View = tuple[np.ndarray, np.ndarray]  # pixels, and objects as `sources` lays them out


def mosaic(columns: list[int], rows: list[int], piece: Callable[[np.ndarray], View]) -> View:
    """The grid with those edges, each cell filled by `piece` of its size."""
    strips, objects = [], []
    for y1, y2 in pairwise(rows):
        pieces = []
        for x1, x2 in pairwise(columns):
            pixels, found = piece(np.array([x2 - x1, y2 - y1]))
            found[BOX] += (x1, y1, x1, y1)
            pieces.append(pixels)
            objects.append(found)
        strips.append(np.hstack(pieces))
    return np.vstack(strips), np.vstack(objects)


def pixel_matrix(linear: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Boxes count from a pixel's corner, and OpenCV from its centre."""
    return np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])


def moved(source: np.ndarray, linear: np.ndarray, shift: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The objects that a view of `size` shows after that map, which keeps boxes upright."""
    objects = source.copy()
    full = np.sort(objects[BOX].reshape(-1, 2, 2) @ linear.T + shift, axis=1)
    seen = full.clip(0, size)
    visible = np.diff(seen, axis=1).prod((1, 2)) / np.diff(full, axis=1).prod((1, 2)).clip(1e-9)
    objects[BOX], objects[AXIS] = seen.reshape(-1, 4), objects[AXIS] @ linear.T
    objects[WIDTH] *= abs(np.linalg.det(linear)) * np.hypot(*source[AXIS].T) / np.hypot(*objects[AXIS].T)
    objects[WIDTH][visible < _WHOLE] = np.nan
    return objects[visible > _MIN_VISIBLE]


def example(image: np.ndarray, objects: np.ndarray) -> dict[str, Any]:
    instances = Instances(image.shape[:2])
    instances.gt_boxes = Boxes(torch.from_numpy(objects[BOX] - np.tile(objects[OFFSET], 2)))
    instances.gt_classes = torch.from_numpy(objects[CLASS]).long()
    instances.gt_hulls = torch.from_numpy(np.column_stack([objects[AXIS], objects[WIDTH]])).float()
    return {"image": torch.from_numpy(image).permute(2, 0, 1), "instances": instances}
