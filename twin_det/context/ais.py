"""A scene's detections beside AIS: which are matched, which dark, and which vessels were not detected."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..detections import DARK, MATCHED, UNDETECTED, UNKNOWN, Found, Ship, record
from ..files.times import iso
from ..geography.georeference import WGS84, Georeference, metres_around, reproject
from ..rasters.acquisition import Acquisition
from .coverage import covered
from .matching import Seen, View, match
from .reports import AisFiles, Query, Reports
from .vessels import Vessel, at_time, is_vessel, type_name

_WINDOW, _BEYOND_M = 3600.0, 30e3  # around the pass and the scene, in which reports are read
_LISTED_DOUBT_M = 500.0  # a vessel whose place is less sure than this is not said to be in the scene
_INCLINATION = np.radians(98.18)  # of Sentinel-1's orbit
_BESIDE = 490 / 6371  # from its track to the middle of an IW swath, in radians
_DELAY, _DELAY_DOUBT = 72.0, 13.0  # seconds, over an IW swath


class Pass:
    """One scene's geometry, in metres east and north of its middle."""

    def __init__(self, geo: Georeference, acquisition: Acquisition) -> None:
        self.geo, self.acquisition, self._local = geo, acquisition, metres_around(*geo.centre)

    def places(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        return (
            np.asarray(reproject(np.column_stack([lon, lat]), WGS84, self._local) @ (1, 1j))
            if len(lon)
            else lon + 0j
        )

    def lonlat(self, places: np.ndarray) -> np.ndarray:
        return reproject(np.column_stack([places.real, places.imag]), self._local, WGS84)

    def times(self, pixels: np.ndarray) -> np.ndarray:
        return self.acquisition.at((pixels[:, 1] / self.geo.size[1]).clip(0, 1))

    def query(self) -> Query:
        (lon, lat), taken = self.geo.centre, self.acquisition
        reach = (np.linalg.norm(self.geo.size * self.geo.pixel_m) / 2 + _BEYOND_M) / 111e3
        across = reach / np.cos(np.radians(min(abs(lat) + reach, 89.9)))
        return Query(taken.start - _WINDOW, taken.stop + _WINDOW, lon, lat, across, reach)

    def views(self, pixels: np.ndarray) -> list[View]:
        taken, timing = self.acquisition, 1.0 if self.acquisition.by_rows else 10.0
        if taken.by_rows:
            middle = self.geo.size[None] / 2
            flight = complex(
                1j * np.exp(-1j * np.radians(self.geo.measure(middle, middle + np.array([0, 100]))[1][0]))
            )
        elif taken.sentinel1:
            flight = _sentinel1_flight(self.geo.centre[0], self.geo.centre[1], taken.middle)
        else:  # any radar satellite flies roughly north or south
            return [View(1j, 0, _DELAY, timing)] * len(pixels)
        if not taken.swath:
            return [View(flight, _DELAY, _DELAY_DOUBT, timing)] * len(pixels)
        return [
            View(flight, delay, 2, timing)
            for delay in np.interp(pixels[:, 0], taken.swath.columns, taken.swath.delay)
        ]


def _sentinel1_flight(lon: float, lat: float, time: float) -> complex:
    """Its orbit keeps pace with the sun: it flies south at dawn, and north at dusk."""
    southward = (time / 3600 + lon / 15) % 24 < 12
    east = np.clip(np.cos(_INCLINATION) / np.cos(np.radians(lat)), -1, 1)
    over_ground = complex(
        east - 0.068 * np.cos(np.radians(lat)), np.sqrt(1 - east**2) * (-1 if southward else 1)
    )
    # The swath lies to its right, where the meridians have turned.
    turn = _BESIDE * np.tan(np.radians(np.clip(lat, -75, 75))) * (1 if southward else -1)
    return complex(over_ground / abs(over_ground) * np.exp(1j * turn))


def beside_ais(
    ships: list[Ship], scene: Pass, files: AisFiles, searched: Callable[[Found], Found]
) -> tuple[list[Ship], list[Ship], Reports]:
    """The ships with their `status`, the vessels without a detection, and the reports that were read.

    `searched` keeps those of some located boxes that lie where ships were looked for.
    """
    reports = files.read(scene.query())
    heard = scene.places(reports.rows["lon"], reports.rows["lat"])
    vessels = _vessels(reports.rows, heard, scene)
    pixels = scene.geo.pixels(scene.lonlat(np.array([vessel.place for vessel in vessels], complex)))
    views = scene.views(pixels)
    lon, lat, lengths, axes = (
        np.array([(s.lon, s.lat, s.length_m, s.orientation_deg) for s in ships], float).reshape(-1, 4).T
    )
    places = scene.places(lon, lat)
    chosen, doubtful = match(Seen(places, lengths, axes, scene.geo.pixel_m.mean()), vessels, views)
    sure = covered(reports.rows, heard, places, scene.acquisition.middle) & ~doubtful

    def named(ship: Ship, vessel: Vessel, status: str) -> Ship:
        name, kind = reports.names.get(vessel.mmsi), type_name(reports.types.get(vessel.mmsi, "")) or None
        return replace(ship, status=status, mmsi=f"{vessel.mmsi:09}", vessel_name=name, vessel_type=kind)

    explained = [
        named(ship, vessels[index], MATCHED)
        if index >= 0
        else replace(ship, status=DARK if dark else UNKNOWN)
        for ship, index, dark in zip(ships, chosen, sure, strict=True)
    ]
    left = [n for n in np.setdiff1d(np.arange(len(vessels)), chosen) if vessels[n].doubt < _LISTED_DOUBT_M]
    expected = _expected([vessels[n] for n in left], [views[n] for n in left], scene, searched)
    return explained, [named(ship, vessel, UNDETECTED) for ship, vessel in expected], reports


def _vessels(rows: np.ndarray, heard: np.ndarray, scene: Pass) -> list[Vessel]:
    starts = np.flatnonzero(np.diff(rows["mmsi"], prepend=-1))
    groups = [np.s_[start:stop] for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False)]
    groups = [group for group in groups if is_vessel(rows["mmsi"][group.start])]
    nearest = [
        group.start + np.abs(rows["time"][group] - scene.acquisition.middle).argmin() for group in groups
    ]
    times = scene.times(scene.geo.pixels(np.column_stack([rows["lon"][nearest], rows["lat"][nearest]])))
    return [
        vessel
        for group, time in zip(groups, times, strict=True)
        if (vessel := at_time(rows[group], heard[group], time))
    ]


def _expected(
    vessels: list[Vessel], views: list[View], scene: Pass, searched: Callable[[Found], Found]
) -> list[tuple[Ship, Vessel]]:
    """Each vessel in the searched water, with a box where the radar should show it."""
    if not vessels:
        return []
    lonlat = scene.lonlat(
        np.array([v.place + view.shift(v.velocity) for v, view in zip(vessels, views, strict=True)])
    )
    pixels = scene.geo.pixels(lonlat)
    reach = (
        np.nan_to_num([vessel.length for vessel in vessels], nan=40).clip(40)[:, None] / 2 / scene.geo.pixel_m
    )
    boxes = np.hstack([pixels - reach, pixels + reach])
    found = record(len(vessels), box=boxes, lon=lonlat[:, 0], lat=lonlat[:, 1], label=np.arange(len(vessels)))
    listed = []
    for row in searched(found[((pixels >= 0) & (pixels < scene.geo.size)).all(1)]):
        vessel, (x1, y1, x2, y2) = vessels[number := int(row["label"])], row["box"].tolist()
        length, width = (float(side) if np.isfinite(side) else None for side in (vessel.length, vessel.width))
        axis = (
            float(np.degrees(np.arctan2(vessel.heading.real, vessel.heading.imag)) % 180)
            if vessel.heading
            else None
        )
        ship = Ship(
            x1,
            y1,
            x2 - x1,
            y2 - y1,
            0.0,
            lon=float(row["lon"]),
            lat=float(row["lat"]),
            length_m=length,
            orientation_deg=axis,
        )
        listed.append((replace(ship, width_m=width, time=iso(scene.times(pixels[[number]])[0])), vessel))
    return listed
