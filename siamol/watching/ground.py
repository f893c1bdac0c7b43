"""From the picture to the plane of the water, for speeds."""

from collections.abc import Sequence

import cv2
import numpy as np

from twin_det.files.errors import InputError

_KNOT = 1852 / 3600  # metres a second
_FLAT = 1e-3  # points whose spread across is under this share of their spread along lie on a line


class Ground:
    """Made from four or more rows of x and y in the picture, and two coordinates in metres on the water."""

    def __init__(self, places: Sequence[Sequence[float]] | np.ndarray) -> None:
        rows = np.array(places, float).reshape(-1, 4)
        if len(rows) < 4 or not np.isfinite(rows).all():
            raise InputError(f"speeds need four places on the water, in finite numbers, but got {len(rows)}")
        pixels, metres = rows[:, :2], rows[:, 2:] - rows[:, 2:].mean(0)
        if any(
            _on_a_line(np.delete(points, one, 0)) for points in (pixels, metres) for one in range(len(rows))
        ):
            raise InputError("all but one of the places lie on a line; choose four corners of an area")
        self._matrix = cv2.findHomography(pixels, metres)[0]
        depths = np.column_stack([pixels, np.ones(len(rows))]) @ self._matrix[2]
        if depths.min() * depths.max() <= 0:
            raise InputError("no flat water has those places at those pixels; two of them may be swapped")
        self._matrix = self._matrix * np.sign(depths[0])

    @classmethod
    def from_degrees(cls, places: Sequence[Sequence[float]]) -> "Ground":
        """Rows of x, y, latitude and longitude."""
        from pyproj import Proj

        x, y, latitude, longitude = np.array(places, float).reshape(-1, 4).T
        if not ((np.abs(latitude) <= 90) & (np.abs(longitude) <= 180)).all():
            raise InputError("--place: expected X,Y,LAT,LON in degrees; for metres, use --place-metres")
        east, north = Proj(proj="aeqd", lat_0=latitude[0], lon_0=longitude[0], ellps="WGS84")(
            longitude, latitude
        )
        if np.hypot(east, north).max() > 50_000:
            raise InputError("--place: these lie over 50 km apart; for metres, use --place-metres")
        ground = cls(np.column_stack([x, y, east, north]))
        if np.linalg.det(ground._matrix) > 0:  # rows run down and north runs up, so a true view turns it over
            raise InputError(
                "--place: these show the water in a mirror; give the latitude before the longitude"
            )
        return ground

    def knots(self, pixel: np.ndarray, velocity: np.ndarray) -> float | None:
        """The speed of a point on the water that moves so many pixels a second. None above the horizon."""
        *place, depth = self._matrix @ np.append(pixel, 1)
        *change, sinking = self._matrix[:, :2] @ velocity
        if depth <= 0:
            return None
        return float(np.linalg.norm(np.array(change) / depth - np.array(place) * sinking / depth**2)) / _KNOT


def _on_a_line(points: np.ndarray) -> bool:
    along, across = np.linalg.svd(points - points.mean(0), compute_uv=False)
    return bool(across <= _FLAT * along)
