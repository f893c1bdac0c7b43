"""Keeping one box per ship, where tiles or looks overlap."""

import numpy as np

from ..detections import Found, best_first
from ..runtime.boxes import area, shared_area

_LONG_HULL_M, _PIECE_M = 200.0, 60.0


def merge(tiles: dict[tuple[int, int], Found]) -> Found:
    """One record from those of the tiles by row and column, best first, with each seam's ships once.

    Of two boxes from neighbouring tiles, one mostly inside the other, the better stays, or the larger if the
    other is only a piece of it.
    """
    keep = {place: np.ones(len(found), bool) for place, found in tiles.items()}
    for (row, column), ours in tiles.items():
        for place in ((row, column + 1), (row + 1, column - 1), (row + 1, column), (row + 1, column + 1)):
            theirs = tiles.get(place, ours[:0])
            for i, j in _same_ships(ours["box"], theirs["box"]):
                if keep[row, column][i] and keep[place][j]:
                    ratio = area(ours["box"][i]) / area(theirs["box"][j])
                    ours_wins = ours["score"][i] >= theirs["score"][j] if 2 / 3 < ratio < 3 / 2 else ratio > 1
                    keep[row, column][i], keep[place][j] = ours_wins, not ours_wins
    return best_first(*(tiles[place][kept] for place, kept in keep.items()))


def with_long_hulls(fine: Found, coarse: Found, pixel_m: np.ndarray) -> Found:
    """The ships of two looks at one scene, each once. A boat beside a long hull is not a piece of it."""
    fine_m, coarse_m = (np.hypot(*((f["box"][:, 2:] - f["box"][:, :2]) * pixel_m).T) for f in (fine, coarse))
    large = merge({(0, 0): fine[fine_m >= _PIECE_M], (0, 1): coarse[coarse_m >= _LONG_HULL_M]})
    return best_first(large, fine[fine_m < _PIECE_M])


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
