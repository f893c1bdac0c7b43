"""Counting ships that cross a line."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from twin_det.files.errors import InputError

from ..geometry import centred
from ..tracking.states import Estimate, State

_MARGIN = 0.15  # how far past the line a ship's centre must get, as a share of the ship's extent


class Line:
    """Counts by direction in the picture: left and right across a steep line, up and down across a flat one.

    Only visible ships count, so one that crosses while hidden is counted when it is seen again.
    """

    def __init__(self, ends: ArrayLike) -> None:
        self.ends = np.array(ends, float).reshape(2, 2)
        self.along = self.ends[1] - self.ends[0]
        if not np.isfinite(self.along).all() or not self.along.any() or np.abs(self.ends).max() > 1e6:
            raise InputError(f"line {ends!r}: expected two different points in the frame")
        normal = self.along[::-1] * (1, -1) / np.linalg.norm(self.along)
        axis = np.abs(normal).argmax()
        self.normal = normal * np.sign(normal[axis])
        self.directions = ("up", "down") if axis else ("left", "right")
        self.counts: Counter[str] = Counter()
        self.watched = False  # whether any frame has been seen
        self._last: dict[int, tuple[np.ndarray, float]] = {}

    def observe(self, estimates: dict[int, Estimate]) -> None:
        self.watched = True
        for ship, estimate in estimates.items():
            centre, size = np.split(centred(estimate.box), 2)
            side = float((centre - self.ends[0]) @ self.normal)
            if estimate.state is not State.VISIBLE or abs(side) <= _MARGIN * (size @ np.abs(self.normal)):
                continue
            before, side_before = self._last.get(ship, (centre, side))
            if side * side_before < 0:
                crossing = before + (centre - before) * side_before / (side_before - side)
                if 0 <= (crossing - self.ends[0]) @ self.along <= self.along @ self.along:
                    self.counts[self.directions[side > 0]] += 1
            self._last[ship] = centre, side

    def summary(self) -> str:
        return ", ".join(f"{direction} {self.counts[direction]}" for direction in self.directions)
