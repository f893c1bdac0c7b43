"""Boxes and crops. Inside the package a box is centre x, centre y, width, height; users see corner boxes."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from twin_det.files.errors import InputError, blame

PADDING = (124, 116, 104)  # what a crop shows beyond the frame: ImageNet's mean colour


def centred(corner_boxes: ArrayLike) -> np.ndarray:
    boxes = np.array(corner_boxes, dtype=float)
    boxes[..., :2] += boxes[..., 2:] / 2
    return boxes


def cornered(boxes: ArrayLike) -> np.ndarray:
    corner_boxes = np.array(boxes, dtype=float)
    corner_boxes[..., :2] -= corner_boxes[..., 2:] / 2
    return corner_boxes


def from_corners(boxes: np.ndarray) -> np.ndarray:
    """From x1, y1, x2, y2, which the detector and `watching` use."""
    return np.concatenate([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], -1)


def users_box(corners: np.ndarray) -> tuple[float, float, float, float]:
    x1, y1, x2, y2 = corners.tolist()
    return x1, y1, x2 - x1, y2 - y1


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of centred boxes, with broadcasting."""
    low = np.maximum(a[..., :2] - a[..., 2:] / 2, b[..., :2] - b[..., 2:] / 2)
    high = np.minimum(a[..., :2] + a[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2)
    shared = (high - low).clip(0).prod(-1)
    return (shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared + np.finfo(float).eps)).clip(0, 1)


@dataclass(frozen=True)
class Zoom:
    """The rule that sets a crop's scale from the target's size."""

    template_size: float
    context: float
    stretch: float

    def __call__(self, size: np.ndarray) -> np.ndarray:
        """Frame pixels per crop pixel, along x and y."""
        squeeze = (size[0] / size[1]) ** (np.array([0.5, -0.5]) * self.stretch)
        squarer = size / squeeze
        return squeeze * np.sqrt((squarer + self.context * squarer.sum()).prod()) / self.template_size


@dataclass(frozen=True)
class Crop:
    """A square crop's place in a frame. Boxes in a crop are measured from its centre."""

    centre: np.ndarray
    scale: np.ndarray  # frame pixels per crop pixel, along x and y
    side: int  # crop pixels

    def to_frame(self, box: np.ndarray) -> np.ndarray:
        return np.concatenate([box[..., :2] * self.scale + self.centre, box[..., 2:] * self.scale], -1)

    def to_crop(self, box: np.ndarray) -> np.ndarray:
        return np.concatenate([(box[..., :2] - self.centre) / self.scale, box[..., 2:] / self.scale], -1)

    def pixels(self, frame: np.ndarray) -> np.ndarray:
        """The window's pixels, at a cost that does not depend on the frame's size."""
        samples = 1 + (self.scale > 1.8)  # along x and y, against aliasing
        sides, step = self.side * samples, self.scale / samples
        origin = self.centre - 0.5 - step * (sides - 1) / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix = np.column_stack([np.diag(step), origin])
        pixels = cv2.warpAffine(frame, matrix, sides.tolist(), flags=flags, borderValue=PADDING)
        return cv2.resize(pixels, (self.side, self.side))  # at half the size, this averages pairs


def inside_frame(corner_box: ArrayLike, frame_shape: tuple[int, ...]) -> np.ndarray:
    """The part of a user's box that lies in the frame."""
    with blame(f"box {corner_box!r}", "expected four numbers: x, y, w, h", TypeError):
        box = np.array(corner_box, dtype=float).reshape(4)
    name = "box " + ",".join(f"{value:g}" for value in box)
    if not np.isfinite(box).all() or box[2:].min() <= 0:
        raise InputError(f"{name}: expected finite numbers, with a positive width and height")
    low, high = box[:2].clip(0), np.minimum(box[:2] + box[2:], frame_shape[1::-1])
    if (high <= low).any():
        raise InputError(f"{name}: lies outside the {frame_shape[1]}×{frame_shape[0]} frame")
    return np.concatenate([low, high - low])
