"""Counting ships that cross a line."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twin_det.files.errors import InputError

from ..geometry import centred
from ..tracking.states import Estimate, State

_MARGIN = 0.15  # how far past the line a ship's centre must get, as a share of the ship's extent


class Side(NamedTuple):
    """Where a ship was last seen clear of a line."""

    distance: float  # signed, in pixels
    along: float  # from 0 at one end to 1 at the other
    heading: float = 0.0  # its sign is the way that the distance was changing
    lost: bool = False  # since then


class Line:
    """Counts by direction in the picture: left and right across a steep line, up and down across a flat one.

    Only visible ships count, so one that crosses while hidden is counted when it is seen again. One that
    was lost, and turns up behind the line that it was sailing away from, was not seen to cross.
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
        self.name = " ".join(f"{value:g}" for value in self.ends.flat)
        self.counts: Counter[str] = Counter()
        self.watched = False  # whether any frame has been seen
        self.sides: dict[int, Side] = {}

    def observe(
        self, estimates: Mapping[int, Estimate], end_boxes: Mapping[int, Estimate] | None = None
    ) -> list[tuple[int, str]]:
        """The ships that have crossed just now, with their directions. One that is left out is forgotten.

        `end_boxes` says where new ships were seen before they had an id, and where others have just left.
        """
        self.watched, crossed = True, []
        for ship, estimate in [*(end_boxes or {}).items(), *estimates.items()]:
            if direction := self._step(ship, estimate):
                self.counts[direction] += 1
                crossed.append((ship, direction))
        self.sides = {ship: side for ship, side in self.sides.items() if ship in estimates}
        return crossed

    def _step(self, ship: int, estimate: Estimate) -> str | None:
        last = self.sides.get(ship)
        if last and estimate.state is State.LOST:
            self.sides[ship] = last._replace(lost=True)
        centre, size = np.split(centred(estimate.box), 2)
        side = float((centre - self.ends[0]) @ self.normal)
        if estimate.state is not State.VISIBLE or abs(side) <= _MARGIN * (size @ np.abs(self.normal)):
            return None
        along = float((centre - self.ends[0]) @ self.along / (self.along @ self.along))
        last = last or Side(side, along)
        self.sides[ship] = Side(side, along, 0 if last.lost else 0.9 * last.heading + side - last.distance)
        if side * last.distance >= 0 or (last.lost and side * last.heading < 0):
            return None
        at = last.along + (along - last.along) * last.distance / (last.distance - side)
        return self.directions[side > 0] if 0 <= at <= 1 else None

    def summary(self) -> str:
        return ", ".join(f"{direction} {self.counts[direction]}" for direction in self.directions)
