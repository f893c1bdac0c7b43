"""Cutting a scene into overlapping tiles, and keeping one box per ship."""

from dataclasses import dataclass

import numpy as np

from ..runtime.boxes import area, shared_area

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


def owned(boxes: np.ndarray, across: Span, down: Span) -> np.ndarray:
    """Which of the x1, y1, x2, y2 boxes have their centre in the tile's core."""
    x, y = (boxes[:, :2] + boxes[:, 2:4]).T / 2
    return (across.core_start <= x) & (x <= across.core_stop) & (down.core_start <= y) & (y <= down.core_stop)


def merge(tiles: dict[tuple[int, int], np.ndarray]) -> np.ndarray:
    """One array from those of the tiles by row and column, best first, with each seam's ships once.

    Rows start x1, y1, x2, y2, score. Of two boxes from neighbouring tiles, one mostly inside the
    other, the better stays, or the larger if the other is only a piece of it.
    """
    keep = {place: np.ones(len(found), bool) for place, found in tiles.items()}
    for (row, column), ours in tiles.items():
        for place in ((row, column + 1), (row + 1, column - 1), (row + 1, column), (row + 1, column + 1)):
            for i, j in _same_ships(ours, theirs := tiles.get(place, ours[:0])):
                if keep[row, column][i] and keep[place][j]:
                    ratio = area(ours[i]) / area(theirs[j])
                    ours_wins = ours[i, 4] >= theirs[j, 4] if 2 / 3 < ratio < 3 / 2 else ratio > 1
                    keep[row, column][i], keep[place][j] = ours_wins, not ours_wins
    found = np.concatenate([tiles[place][kept] for place, kept in keep.items()])
    return found[np.argsort(-found[:, 4], kind="stable")]


def _same_ships(ours: np.ndarray, theirs: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of indices, the most alike first."""
    if not len(ours) or not len(theirs):
        return []
    near = np.flatnonzero(
        ((ours[:, 2:4] > theirs[:, :2].min(0)) & (ours[:, :2] < theirs[:, 2:4].max(0))).all(1)
    )
    a, b = ours[near, None], theirs[None]
    shared = shared_area(a, b)
    i, j = np.nonzero(shared > 0.6 * np.minimum(area(a), area(b)))
    order = np.argsort(-(shared / np.maximum(area(a), area(b)))[i, j], kind="stable")
    return list(zip(near[i[order]], j[order], strict=True))
