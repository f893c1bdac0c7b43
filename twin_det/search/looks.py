"""Running a camera's network over one picture: much shrunk for large ships, and finer for small ones."""

import cv2
import numpy as np

from ..detections import Found, best_first
from ..runtime.boxes import suppress
from .network import ShipNetwork
from .screening import STRIDE

_MOST_ZOOM, _SMALL_LOOK = 2.0, 700  # only a look with a long side under that enlarges a picture
_FINER = 1.4  # a look that is less than this much finer than the last one would show nothing new
# A look answers for ships up to _LONGEST of its own pixels. The next coarser one begins at a share of that.
_LONGEST, _SHARED = 260, 0.6
_SAME_SHIP = 0.45  # IoU
_GREY = (114, 114, 114)


def look(network: ShipNetwork, picture: np.ndarray, threshold: float) -> Found:
    """The ships in a grey or RGB picture, best first."""
    zooms: list[float] = []
    for side in sorted(network.looks):
        zoom = min(side / max(picture.shape[:2]), _MOST_ZOOM if side < _SMALL_LOOK else 1)
        zooms += [zoom] * (not zooms or zoom >= _FINER * zooms[-1])
    size, parts = np.array(picture.shape[1::-1]), []
    for number, zoom in reversed(list(enumerate(zooms))):
        picture = _resized(picture, np.rint(size * zoom).clip(1).astype(int))
        right, bottom = (-np.array(picture.shape[1::-1]) % STRIDE).tolist()
        padded = cv2.copyMakeBorder(picture, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=_GREY)
        (found,) = network.find([padded], threshold)
        found["box"] = (
            (found["box"].reshape(-1, 2, 2) * size / picture.shape[1::-1]).clip(0, size).reshape(-1, 4)
        )
        sides = found["box"][:, 2:] - found["box"][:, :2]
        least = _SHARED * _LONGEST / zooms[number + 1] if number + 1 < len(zooms) else 0
        most = _LONGEST / zoom if number else np.inf
        parts.append(found[(sides.max(1) >= least) & (sides.max(1) < most) & (sides.min(1) > 0.1)])
    found = best_first(*parts)
    return found[suppress(found["box"], found["score"], _SAME_SHIP)]


def _resized(picture: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Halving by area, and then one linear step, is many times faster than any other ratio by area."""
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, size.tolist())
