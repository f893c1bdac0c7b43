"""Cutting a scene into overlapping tiles."""

from dataclasses import dataclass

import numpy as np

# In the network's pixels. A ship up to twice MARGIN long lies whole in the tile that owns its centre.
CORE, MARGIN = 1088, 128
TILE = CORE + 2 * MARGIN
_SEAM_SLACK = 16  # two tiles can disagree about a centre, so both keep boxes this near their seam


@dataclass(frozen=True)
class Span:
    """A tile's extent along one axis, and the part of it that it answers for."""

    start: int
    stop: int
    core_start: float
    core_stop: float

    def meets_core(self, start: float, stop: float) -> bool:
        """Whether a stretch, counted from the tile's start, reaches its core."""
        return self.start + start < self.core_stop and self.start + stop > self.core_start


def spans(length: int, zoom: float) -> list[Span]:
    """Tiles along an axis of `length` pixels, each at most `TILE` long once it is zoomed."""
    if length * zoom <= TILE:
        return [Span(0, length, 0, length)]
    core, margin, slack = int(CORE / zoom), int(MARGIN / zoom), _SEAM_SLACK / zoom
    return [
        Span(max(start - margin, 0), min(start + core + margin, length), start - slack, start + core + slack)
        for start in range(0, length, core)
    ]


def owned(centres: np.ndarray, across: Span, down: Span) -> np.ndarray:
    """Which of the x, y points lie in the tile's core."""
    x, y = centres.T
    return np.asarray(
        (across.core_start <= x) & (x <= across.core_stop) & (down.core_start <= y) & (y <= down.core_stop)
    )
