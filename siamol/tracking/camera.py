"""How the picture has moved because the camera did."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

_SIDE, _GRID = 240, 9  # a thumbnail's long side, and the points along each side that are followed
_SPACING, _MEMORY = 0.15, 4.0  # seconds between the thumbnails that are kept, and for how long they are
_KEY_AGE, _KEY_REACH = 0.7, 10.0  # seconds and thumbnail pixels, after which a newer one is measured against
_STILL, _AGREE = 0.25, 1.0  # thumbnail pixels: a point that has not moved, and points that moved alike
_STILL_SHARE = 0.3  # of the points. With so many in place, the rest are water or a passing hull
_LEAST_POINTS = 6
_ENOUGH = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 8, 0.05


@dataclass
class _Thumbnail:
    time: float
    grey: np.ndarray
    ships: np.ndarray  # centred boxes, in its pixels
    offset: np.ndarray | None = None


class Camera:
    """Keeps thumbnails, and compares them only when `offset` is asked for. It measures pans alone."""

    def __init__(self) -> None:
        self._seen: deque[_Thumbnail] = deque()
        self._key: _Thumbnail | None = None
        self._scale = np.ones(2)

    def see(self, frame: np.ndarray, time: float, ships: Sequence[np.ndarray], exactly: bool = False) -> None:
        """With `exactly`, the offset of this very frame will be asked for."""
        if self._seen and time - self._seen[-1].time <= (0 if exactly else _SPACING):
            return
        size = np.array(frame.shape[1::-1])
        small = np.rint(size * _SIDE / size.max()).clip(1).astype(int)
        grey = cv2.cvtColor(cv2.resize(frame, (2 * small).tolist()), cv2.COLOR_RGB2GRAY)
        self._scale = size / small
        boxes = np.reshape(ships, (-1, 4)) / np.tile(self._scale, 2)
        self._seen.append(_Thumbnail(time, cv2.resize(grey, small.tolist()), boxes))
        while len(self._seen) > 2 and time - self._seen[0].time > _MEMORY:
            self._seen.popleft()

    def offset(self, time: float | np.ndarray) -> np.ndarray:
        """Where still things lay at that time or those times, in pixels from where they lay at some other."""
        for thumbnail in self._seen:
            if thumbnail.offset is None:
                self._place(thumbnail)
        times, offsets = [seen.time for seen in self._seen], np.array([seen.offset for seen in self._seen])
        return np.stack([np.interp(time, times, axis) for axis in offsets.T], -1) * self._scale

    def _place(self, thumbnail: _Thumbnail) -> None:
        key = self._key
        if key is None or key.offset is None:
            thumbnail.offset, self._key = np.zeros(2), thumbnail
            return
        shift = _shift(key, thumbnail.grey)
        thumbnail.offset = key.offset + shift
        if (
            thumbnail.time - key.time > (_SPACING / 2 if shift.any() else _KEY_AGE)
            or np.abs(shift).max() > _KEY_REACH
        ):
            self._key = thumbnail


def _shift(before: _Thumbnail, after: np.ndarray) -> np.ndarray:
    """How the middle moved, by most of a grid's points that are not on ships. Nothing, if they disagree."""
    axes = [(np.arange(_GRID) + 0.5) * side / _GRID for side in after.shape[::-1]]
    points = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2).astype(np.float32)
    ships = before.ships[:, None]
    points = points[~(np.abs(points - ships[..., :2]) < ships[..., 2:] / 2 + 6).all(-1).any(0)]
    if len(points) < _LEAST_POINTS:
        return np.zeros(2)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before.grey, after, points, points.copy(), winSize=(11, 11), maxLevel=3, criteria=_ENOUGH
    )
    flow = (moved - points)[found.ravel() > 0].astype(float)
    if len(flow) < _LEAST_POINTS or (np.hypot(*flow.T) < _STILL).mean() >= _STILL_SHARE:
        return np.zeros(2)
    start = points[found.ravel() > 0]
    slack = _AGREE + 0.1 * float(np.median(np.hypot(*flow.T)))
    matrix, agree = cv2.estimateAffinePartial2D(
        start, (start + flow).astype(np.float32), ransacReprojThreshold=slack, maxIters=100
    )
    if matrix is None or agree.mean() < _STILL_SHARE:
        return np.zeros(2)
    middle = np.divide(after.shape[::-1], 2)
    return np.asarray(matrix @ np.append(middle, 1) - middle)
