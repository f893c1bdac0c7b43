"""Azimuth ambiguities: a bright target's faint copies, some kilometres along the radar's flight."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..detections import GHOST, MATCHED, Ship
from ..rasters.acquisition import Swath
from ..runtime.boxes import Rectangle

_FAINTER_DB = 20.0  # Sentinel-1 keeps its ambiguities 22 dB down, and they are out of focus too
_ALONG, _ACROSS_M = 0.025, 60.0  # how exactly a source must lie: as a share of the distance, and in metres


def mark_ghosts(
    ships: list[Ship], swath: Swath, pixel_m: np.ndarray, peak_db: Callable[[Rectangle], float]
) -> list[Ship]:
    """The source is looked for among the pixels, since it is as often a building as a ship."""

    def is_ghost(ship: Ship) -> bool:
        box = np.array([ship.x, ship.y, ship.x + ship.w, ship.y + ship.h])
        rows = np.interp(ship.x, swath.columns, swath.ambiguity_m) / pixel_m[1]
        slack = np.array([-1, -1, 1, 1]) * np.tile((_ACROSS_M / pixel_m[0], _ALONG * rows), 2)
        sources = (box + slack + np.array([0, step, 0, step]) for step in (-rows, rows))
        own, *others = (peak_db(tuple(np.rint(extent).astype(int).tolist())) for extent in (box, *sources))
        return max(others) >= own + _FAINTER_DB

    return [
        replace(ship, status=GHOST) if ship.status != MATCHED and is_ghost(ship) else ship for ship in ships
    ]
