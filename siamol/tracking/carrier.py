"""Carrying a box from one run of the network to the next, by correlating a small patch."""

import cv2
import numpy as np

from ..geometry import Crop, iou
from .clock import FRAME

_PATCH, _REACH = 32, 8  # the box's side, and how far around it the search goes, in the patch's pixels
_FLAT = 2.0  # the standard deviation, in grey levels, below which a patch shows nothing
_CORRELATION = 0.7  # with the patch, below which the network runs at once
_AGREEMENT = 0.7  # the IoU with the network's box at which a carried one is confirmed


class Carrier:
    """Each time that the network confirms it, it may carry one more frame in a row; after a miss, none."""

    def __init__(self, most_frames: int) -> None:
        self.most_frames = most_frames
        self.found: np.ndarray | None = None  # the box in this frame
        self.drop()

    def drop(self) -> None:
        self.patch: np.ndarray | None = None
        self.trust = self.carried = 0

    def carry(self, frame: np.ndarray, expected: np.ndarray, seconds: float) -> np.ndarray | None:
        """The box in this frame, `seconds` after the network's last look; or None if it must look again."""
        self.found = self._find(frame, expected)
        if self.found is None or self.carried >= self.trust or seconds > (self.most_frames + 0.5) * FRAME:
            return None
        self.carried += 1
        return self.found

    def hold(self, frame: np.ndarray, box: np.ndarray, sure: bool = False) -> None:
        """Start again from the network's box, or with full trust from one that is `sure`."""
        confirmed = self.found is not None and iou(self.found, box) >= _AGREEMENT
        allowed = min(self.trust + 1, self.most_frames) if confirmed else 0
        self.trust, self.carried = self.most_frames if sure else allowed, 0
        patch = _grey(frame, Crop(box[:2], box[2:] / _PATCH, _PATCH))
        self.patch = patch if cv2.meanStdDev(patch)[1].item() > _FLAT else None

    def _find(self, frame: np.ndarray, expected: np.ndarray) -> np.ndarray | None:
        if self.patch is None:
            return None
        window = Crop(expected[:2], expected[2:] / _PATCH, _PATCH + 2 * _REACH)
        scores = cv2.matchTemplate(_grey(frame, window), self.patch, cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        if best < _CORRELATION or {x, y} & {0, 2 * _REACH}:  # on the rim, it may lie beyond
            return None
        peak = (
            x + _vertex(*scores[y, x - 1 : x + 2].tolist()),
            y + _vertex(*scores[y - 1 : y + 2, x].tolist()),
        )
        return np.concatenate([window.centre + np.subtract(peak, _REACH) * window.scale, expected[2:]])


def _grey(frame: np.ndarray, window: Crop) -> np.ndarray:
    return cv2.cvtColor(window.pixels(frame), cv2.COLOR_RGB2GRAY)


def _vertex(before: float, best: float, after: float) -> float:
    """How far from the middle one a parabola through three scores peaks."""
    return (after - before) / (2 * (2 * best - before - after) + 1e-9)
