"""Ships under way and at anchor, what AIS hears of them, and where a radar shows them.

Places are x + iy, in metres east and north of a scene's middle, and times in seconds from the pass.
"""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import rasterio
from numpy.random import Generator
from pyproj import Proj
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter1d

from .imaging import render_rows
from .ships import SimulatedShip

TIMES = np.arange(-3600, 3601, 10.0)
MIDDLE = Proj(proj="aeqd", lon_0=2.0, lat_0=1.5, datum="WGS84")  # far out in the Gulf of Guinea
FLIGHT = np.exp(-1j * np.radians(102))  # Sentinel-1's at dawn there, on a course of 192°
_NOW, _KNOT, _PIXEL_M = len(TIMES) // 2, 1852 / 3600, 10


@dataclass
class Voyage:
    mmsi: int  # 0 for a dark ship
    length: float
    places: np.ndarray  # of its middle, at each of TIMES
    headings: np.ndarray  # of length 1

    def shown(self, delay: float) -> complex:
        """`delay` is the slant range over the satellite's speed, times the sine of the incidence."""
        velocity = np.gradient(self.places, TIMES)[_NOW]
        return complex(self.places[_NOW] - FLIGHT * delay * (velocity * np.conj(-1j * FLIGHT)).real)


def lane(count: int, side_m: float, rng: Generator) -> list[Voyage]:
    """Two streams 3 km apart, and one ship in five that is small, slow and winding."""
    course, voyages = np.exp(2j * np.pi * rng.random()), []
    for place in _apart(
        count,
        450,
        lambda: complex(rng.uniform(-0.42, 0.42) * side_m, rng.choice([-1500, 1500]) + rng.normal(0, 550)),
    ):
        small = rng.random() < 0.2
        speed = rng.uniform(*(3, 9) if small else (9, 20)) * _KNOT * (1 + _wander(0.04, 300, rng))
        turn = _wander(0.7 if small else 0.06, 240, rng) + (
            rng.uniform(0, 7) if small else rng.normal(0, 0.05)
        )
        headings = course * -np.sign(place.imag) * np.exp(1j * turn)
        way = (speed * headings * np.exp(1j * rng.normal(0, 0.04))).cumsum() * 10
        length = rng.uniform(30, 60) if small else rng.uniform(80, 360)
        voyages.append(Voyage(_mmsi(rng), length, way - way[_NOW] + place * course, headings))
    return voyages


def anchorage(count: int, side_m: float, rng: Generator, anchors: Sequence[complex] = ()) -> list[Voyage]:
    """Anchors at least 450 m apart. All ships lie to one tide, and each yaws about its own cable."""
    tide, voyages = rng.uniform(0, 7) + _wander(0.3, 1800, rng), []
    for anchor in anchors or _apart(count, 450, lambda: complex(*rng.uniform(-0.4, 0.4, 2) * side_m)):
        length, headings = rng.uniform(60, 300), np.exp(1j * (tide + _wander(0.25, 300, rng)))
        voyages.append(
            Voyage(_mmsi(rng), length, anchor - headings * (length / 2 + rng.uniform(60, 160)), headings)
        )
    return voyages


def write_ais(path: Path, voyages: Sequence[Voyage], time: float, rng: Generator) -> None:
    """In MarineCadastre's layout: each minute under way, and every third at anchor.

    A third of the reports are lost. One vessel in four is silent for 5 to 40 minutes around the pass, one in
    five gives no heading, and one in ten no length. Antennas lie anywhere aft, and fixes are 8 m out.
    """
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        file.write("MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,VesselType,Length\r\n")
        for voyage in (voyage for voyage in voyages if voyage.mmsi):
            antenna = voyage.places - voyage.headings * voyage.length * rng.uniform(-0.05, 0.4)
            velocity = np.gradient(antenna, TIMES)
            period = 6 if np.abs(velocity).mean() > 1 else 18
            sent = np.arange(rng.integers(period), len(TIMES), period)
            silence = rng.uniform(300, 2400) * (rng.random() < 0.25)
            sent = sent[
                (rng.random(len(sent)) > 1 / 3)
                & (np.abs(TIMES[sent] - silence * rng.uniform(-0.5, 0.5)) >= silence / 2)
            ]
            fixes = antenna[sent] + rng.normal(0, 8, (len(sent), 2)) @ (1, 1j)
            lon, lat = MIDDLE(fixes.real, fixes.imag, inverse=True)
            speeds = np.abs(velocity[sent] + rng.normal(0, 0.05, len(sent))) / _KNOT
            courses = (_degrees(velocity[sent]) + rng.normal(0, 1.5, len(sent))) % 360
            headings = (
                _degrees(voyage.headings[sent]).round() % 360
                if rng.random() > 0.2
                else np.full(len(sent), 511)
            )
            about = f"SIMULATED {voyage.mmsi % 1000}", 70, round(voyage.length) if rng.random() > 0.1 else ""
            for moment, *values in zip(
                TIMES[sent],
                lat.round(5),
                lon.round(5),
                speeds.round(1),
                courses.round(1),
                headings,
                strict=True,
            ):
                table.writerow(
                    [
                        voyage.mmsi,
                        f"{datetime.fromtimestamp(time + moment, UTC):%Y-%m-%dT%H:%M:%S}",
                        *values,
                        *about,
                    ]
                )


def write_pass(
    folder: Path,
    voyages: Sequence[Voyage],
    side_m: float,
    time: float,
    rng: Generator,
    towers: Sequence[complex] = (),
    rafts: Sequence[complex] = (),
) -> tuple[Path, np.ndarray]:
    """A geocoded scene under a Sentinel-1 name, and the pixel x, y of each ship, tower and square raft in it.

    It is 25 m out of register, and its delay is anywhere in an IW swath.
    """
    side, delay, offset = (
        round(side_m / _PIXEL_M),
        rng.uniform(56, 88),
        rng.normal(0, 25 / 2**0.5, 2) @ (1, 1j),
    )
    places = np.array([*(voyage.shown(delay) for voyage in voyages), *towers, *rafts]) + offset
    pixels = side / 2 + np.column_stack([places.real, -places.imag]) / _PIXEL_M
    shapes = [(v.length / _PIXEL_M, -np.angle(v.headings[_NOW], deg=True), 6.0) for v in voyages]
    shapes += [(2.5, 0.0, 6.0)] * len(towers) + [(8.0, 0.0, 1.0)] * len(rafts)
    ships = [
        SimulatedShip(x, y, length, angle, rng.uniform(10, 25), slenderness)
        for (x, y), (length, angle, slenderness) in zip(pixels, shapes, strict=True)
    ]
    path = folder / f"S1A_IW_{datetime.fromtimestamp(time, UTC):%Y%m%dT%H%M%S}_simulated.tif"
    placement = {
        "crs": MIDDLE.crs.to_wkt(),
        "transform": from_origin(-side_m / 2, side_m / 2, _PIXEL_M, _PIXEL_M),
    }
    amplitude = render_rows(ships, side, 0, side, int(rng.integers(2**31)))
    with rasterio.open(
        path, "w", width=side, height=side, count=1, dtype=amplitude.dtype, **placement
    ) as file:
        file.write(amplitude, 1)
    return path, pixels


def _apart(count: int, least_m: float, draw: Callable[[], complex]) -> list[complex]:
    places: list[complex] = []
    for place in (draw() for _ in range(30 * count)):
        if len(places) < count and all(abs(place - other) > least_m for other in places):
            places.append(place)
    return places


def _wander(amount: float, seconds: float, rng: Generator) -> np.ndarray:
    noise = gaussian_filter1d(rng.normal(size=len(TIMES)), seconds / 10)
    return np.asarray(amount * noise * np.sqrt(2 * np.sqrt(np.pi) * seconds / 10))


def _mmsi(rng: Generator) -> int:
    return int(rng.integers(201_000_000, 776_000_000)) * (rng.random() > 0.2)


def _degrees(directions: np.ndarray) -> np.ndarray:
    return np.asarray((90 - np.angle(directions, deg=True)) % 360)
