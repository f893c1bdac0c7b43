"""From a ship's pixels to its place, length and bearing."""

from ..detections import Found, centres
from .georeference import Georeference
from .terrain import on_their_water


def locate(found: Found, geo: Georeference) -> Found:
    if len(found):
        middle = on_their_water(geo, centres(found))
        found["lon"], found["lat"] = geo.lonlat(middle).T
        found["length_m"], bearing = geo.measure(middle - found["axis"] / 2, middle + found["axis"] / 2)
        found["orientation_deg"] = bearing % 180
    return found
