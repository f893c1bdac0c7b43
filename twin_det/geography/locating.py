"""From a ship's pixels to its place, size and bearing."""

from collections.abc import Mapping

import numpy as np
import shapely

from ..detections import Found, centres
from .georeference import EARTH, Georeference, wrap
from .terrain import on_their_water

# Shares of the length and the width. Both ends taper, since the bow is not told from the stern.
_ALONG = np.array([0.5, 0.4, -0.4, -0.5, -0.5, -0.4, 0.4, 0.5])
_ACROSS = np.array([-0.2, -0.5, -0.5, -0.2, 0.2, 0.5, 0.5, 0.2])


def locate(found: Found, geo: Georeference) -> Found:
    if len(found):
        middle = on_their_water(geo, centres(found))
        found["lon"], found["lat"] = geo.lonlat(middle).T
        found["length_m"], bearing = geo.measure(middle - found["axis"] / 2, middle + found["axis"] / 2)
        if not np.isnan(found["beam"]).any():
            found["width_m"], _ = geo.measure(middle - found["beam"] / 2, middle + found["beam"] / 2)
        found["orientation_deg"] = bearing % 180
    return found


def hull_outlines(ships: Mapping[str, np.ndarray]) -> np.ndarray:
    """A polygon in lon, lat for each located ship. One on longitude 180 runs past it, and stays whole."""
    corners = ships["length_m"][:, None] * _ALONG + 1j * ships["width_m"][:, None] * _ACROSS
    lon, lat = (np.repeat(ships[name][:, None], len(_ALONG), 1) for name in ("lon", "lat"))
    x, y, _ = EARTH.fwd(
        lon, lat, ships["orientation_deg"][:, None] + np.angle(corners, True), np.abs(corners)
    )
    return np.asarray(shapely.polygons(np.dstack([lon + wrap(x - lon), y])))
