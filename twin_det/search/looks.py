"""Running a camera's network over one picture: much shrunk for large ships, and finer for small ones."""

import cv2
import numpy as np

from ..detections import Found, best_first, centres, record
from ..runtime.boxes import suppress
from .network import ShipNetwork
from .screening import STRIDE

_MOST_ZOOM, _SMALL_LOOK = 2.0, 700  # only a look with a long side under that enlarges a picture
_FINER = 1.4  # a look that is less than this much finer than the last one would show nothing new
# A look answers for ships up to _LONGEST of its own pixels. The next coarser one begins at a share of that.
_LONGEST, _SHARED = 260, 0.6
_SAME_SHIP = 0.45  # IoU
_CONTEXT, _STEPS = 20, (2 * STRIDE, STRIDE)  # pixels around a region, and between the sizes of its window
_GREY = (114, 114, 114)


def look(
    network: ShipNetwork,
    picture: np.ndarray,
    threshold: float,
    regions: np.ndarray | None = None,
    coarse: bool = True,
) -> Found:
    """The ships in a grey or RGB picture, best first.

    With `regions`, as rows of x1, y1, x2, y2, a fine look finds only ships whose centres lie in them.
    Without `coarse`, it is the only look.
    """
    size, parts = np.array(picture.shape[1::-1]), []
    zooms = _zooms(network, size)
    for number, zoom in reversed(list(enumerate(zooms))):
        if not (coarse or _is_costly(size * zoom)):
            break
        picture = _resized(picture, np.rint(size * zoom).clip(1).astype(int))
        scale = np.tile(size / picture.shape[1::-1], 2)
        if regions is not None and number and _is_costly(size * zoom):
            found = _find_in(network, picture, threshold, regions / scale)
        else:
            (found,) = network.find([_padded(picture)], threshold)
        found["box"] = (found["box"] * scale).clip(0, np.tile(size, 2))
        sides = found["box"][:, 2:] - found["box"][:, :2]
        least = _SHARED * _LONGEST / zooms[number + 1] if number + 1 < len(zooms) else 0
        most = _LONGEST / zoom if number else np.inf
        parts.append(found[(sides.max(1) >= least) & (sides.max(1) < most) & (sides.min(1) > 0.1)])
    found = best_first(*parts)
    return found[suppress(found["box"], found["score"], _SAME_SHIP)]


def longest_in_regions(network: ShipNetwork, size: np.ndarray) -> float:
    """In a picture of this width and height, longer ships are found outside any `regions` too."""
    costly = [zoom for zoom in _zooms(network, size)[1:] if _is_costly(size * zoom)]
    return _LONGEST / costly[0] if costly else 0.0


def _zooms(network: ShipNetwork, size: np.ndarray) -> list[float]:
    zooms: list[float] = []
    for side in sorted(network.looks):
        zoom = min(side / int(size.max()), _MOST_ZOOM if side < _SMALL_LOOK else 1)
        zooms += [zoom] * (not zooms or zoom >= _FINER * zooms[-1])
    return zooms


def _is_costly(size: np.ndarray) -> bool:
    return bool(size.max() > _SMALL_LOOK)


def _find_in(network: ShipNetwork, picture: np.ndarray, threshold: float, regions: np.ndarray) -> Found:
    """Windows keep the whole picture's grid, and come in few sizes, since each new size takes time."""
    picture = _padded(picture)
    size = np.array(picture.shape[1::-1])
    first = ((regions[:, :2] - _CONTEXT) // STRIDE * STRIDE).clip(0, size - STRIDE)
    sides = (np.ceil((regions[:, 2:] + _CONTEXT - first) / _STEPS) * _STEPS).clip(STRIDE, size)
    first = np.minimum(first, size - sides)
    windows = np.hstack([first, first + sides]).astype(int)
    parts = network.find([picture[y1:y2, x1:x2] for x1, y1, x2, y2 in windows], threshold)
    for number, (part, corner, region) in enumerate(zip(parts, first, regions, strict=True)):
        part["box"] += np.tile(corner, 2)
        parts[number] = part[((centres(part) >= region[:2]) & (centres(part) <= region[2:])).all(1)]
    return np.concatenate([record(0), *parts])


def _padded(picture: np.ndarray) -> np.ndarray:
    right, bottom = (-np.array(picture.shape[1::-1]) % STRIDE).tolist()
    if not (right or bottom):
        return picture
    return cv2.copyMakeBorder(picture, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=_GREY)


def _resized(picture: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Halving by area, and then one linear step, is many times faster than any other ratio by area."""
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, size.tolist())
