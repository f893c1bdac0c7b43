"""Rendering an object as it might look in another frame: moved, bent, relit, on other ground, part hidden."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from twin_det.files.images import read_image

from ..geometry import PADDING, Zoom, centred
from .objects import Sighting

_KNOTS = 9  # along each side of the grid that bends a picture
_NO_MAP: Any = None  # cv2.remap takes x and y from one array
LOOK_SIZE = 16 + 2 * _KNOTS**2


@dataclass(frozen=True)
class Layer:
    pixels: np.ndarray
    mask: np.ndarray  # 255 on the object
    expected: np.ndarray  # the size that a tracker would expect of the object, which is a little off

    def box(self) -> np.ndarray:
        """The mask's centred box, from the crop's centre."""
        box = centred(cv2.boundingRect((self.mask > 127).view(np.uint8)))
        box[:2] -= len(self.mask) / 2
        return box

    def over(self, ground: np.ndarray) -> np.ndarray:
        alpha = self.mask.astype(np.float32) / 255
        return cv2.blendLinear(self.pixels, ground, alpha, 1 - alpha)


class _Pictures:
    """Keeps the pictures that were read last. A loader process gets an empty one."""

    def __init__(self, count: int) -> None:
        self.count, self.read = count, lru_cache(count)(_read_reduced)

    def __call__(self, *arguments: Any) -> Any:
        return self.read(*arguments)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return _Pictures, (self.count,)


class Painter:
    """Renders square crops. A `look` is LOOK_SIZE standard normal numbers; near looks give near views."""

    def __init__(self, zoom: Zoom, side: int, scale_jitter: float, cached_images: int) -> None:
        self.zoom, self.side, self.scale_jitter = zoom, side, scale_jitter
        self.picture = _Pictures(cached_images)
        # Where cv2.resize takes each knot to lie, from the crop's centre, in a grid with a spare knot around.
        self.pitch = -(-side // (_KNOTS - 1))
        steps = (np.arange(_KNOTS) + 0.5) * self.pitch - self.pitch // 2 - side / 2
        self.knots = np.stack(np.meshgrid(steps, steps), 2)

    def layer(
        self, sighting: Sighting, look: np.ndarray, at: np.ndarray, mirror: bool, growth: float = 0
    ) -> Layer:
        """The picture, with the object `at` so many pixels from the centre and e**`growth` times its size."""
        error = (
            self.scale_jitter * np.exp(0.4 * look[14]) * (0.8 * look[0] + 0.7 * look[1] * np.array([1, -1]))
        )
        expected = sighting.box[2:] * np.exp(error.clip(-0.9, 0.9))
        scale = self.zoom(expected) / np.exp(growth)
        reduction = 2 ** int(np.log2(max(1, 1.4 * np.sqrt(scale.prod()))))
        picture = self.picture(sighting.picture, reduction)
        # A box says too little about an object's shape to turn or bend it far.
        freedom = 1.0 if len(sighting.outline) else 0.35
        angle, shear = freedom * 0.09 * look[2] * (1 + abs(look[2]) / 2), freedom * 0.06 * look[3]
        turn = np.array([[np.cos(angle), np.sin(angle) + shear], [-np.sin(angle), np.cos(angle)]])
        bends = freedom * 2.4 * np.exp(0.35 * look[15]) * look[16:].reshape(self.knots.shape)
        knots = ((self.knots - at + bends) @ turn) * scale * (-1 if mirror else 1, 1) + sighting.box[:2]
        grid = cv2.resize((knots / reduction - 0.5).astype(np.float32), None, fx=self.pitch, fy=self.pitch)
        grid = grid[self.pitch // 2 :, self.pitch // 2 :][: self.side, : self.side]
        # Mostly smeared, because the outline of a photo on a plain ground would give the object's place away.
        border = cv2.BORDER_REPLICATE if look[13] < 0.8 else cv2.BORDER_CONSTANT
        pixels = cv2.remap(picture, grid, _NO_MAP, cv2.INTER_LINEAR, borderMode=border, borderValue=PADDING)
        mask = np.zeros(picture.shape[:2], np.uint8)
        for polygon in sighting.outline or [sighting.box[:2] + sighting.box[2:] * _SQUARE]:
            inset = (polygon - sighting.box[:2]) * (1 - reduction / sighting.box[2:]) + sighting.box[:2]
            cv2.fillPoly(mask, [np.rint(16 * (inset / reduction - 0.5)).astype(np.int32)], [255], shift=4)
        return Layer(
            _relight(pixels, look[4:10]), cv2.remap(mask, grid, _NO_MAP, cv2.INTER_LINEAR), expected / scale
        )

    def ground(self, sighting: Sighting, rng: np.random.Generator) -> np.ndarray:
        """Some part of the sighting's picture, to paste objects on."""
        picture = self.picture(sighting.picture, int(rng.choice([1, 2], p=[0.3, 0.7])))
        sizes = np.array(picture.shape[1::-1])
        scale = rng.uniform(0.3, 1.1, 2) * min(sizes.min() / self.side, 1.5)
        matrix = np.column_stack([np.diag(scale), rng.random(2) * (sizes - scale * self.side)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, (self.side,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)

    def patch(self, sighting: Sighting, rng: np.random.Generator) -> Sighting:
        """A blob in or near the object, which teaches the network to follow whatever it is given."""
        size = np.maximum(np.sqrt(sighting.box[2:].prod()) * np.exp(rng.normal(-0.8, 0.4, 2)), 16)
        size = np.minimum(size, sighting.box[2:])
        centre = sighting.box[:2] + (sighting.box[2:] - size) * rng.uniform(-0.5, 0.5, 2)
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        blob = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.75, 1, (12, 1))
        outline = centre + size * ((blob - blob.min(0)) / np.ptp(blob, axis=0) - 0.5)
        return replace(sighting, box=np.concatenate([centre, size]), outline=[outline])


_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def _read_reduced(path: str, reduction: int) -> np.ndarray:
    picture = read_image(path)
    return cv2.resize(picture, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)


def _relight(pixels: np.ndarray, look: np.ndarray) -> np.ndarray:
    saturation, contrast = np.exp(0.2 * look[0]), np.exp(0.2 * look[1])
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * contrast * np.exp(0.04 * look[2:5, None])
    return cv2.transform(pixels, np.column_stack([mixing, np.full(3, 100 * (1 - contrast) + 14 * look[5])]))


def film(pixels: np.ndarray, look: np.ndarray, softness: float, grey: bool) -> np.ndarray:
    """What a camera adds: the softness of a small target, motion blur, and sometimes no colour."""
    sigmas = softness * np.exp(0.3 * look[10]) + 1.5 * np.maximum(look[11:13] - 1, 0) + 0.01
    pixels = cv2.GaussianBlur(pixels, (0, 0), sigmas[0], sigmaY=sigmas[1])
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) if grey else pixels
