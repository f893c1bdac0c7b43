"""From a surface and its ships to the image that a radar makes of them."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from . import surfaces
from .sensor import Sensor
from .ships import SimulatedShip

_LOBE_REACH = 160  # the most pixels over which side lobes are followed
_FAINTEST_LOBE = 0.2  # beside the sea's amplitude of 1
_ALL_SMEARED = 60.0  # the smear, in pixels, by which no reflector stays in focus
_EDGE = 4  # pixels that are imaged beyond each side, so that the speckle is as strong there


def image(surface: np.ndarray, ships: Sequence[SimulatedShip], sensor: Sensor, rng: Generator) -> np.ndarray:
    """The float32 power of each pixel: the mean over the looks, in each of which all echoes interfere."""
    rough = np.square(np.pad(surface, _EDGE, "edge"))
    echoes = [_echo(ship, rough, sensor, rng) for ship in ships]
    amplitude, power = np.sqrt(rough), np.zeros_like(surface)
    for look in range(sensor.looks):
        field = sensor.speckle(amplitude, rng)
        for where, looks in echoes:
            field[where] += looks[look]
        power += np.square(np.abs(field[_EDGE:-_EDGE, _EDGE:-_EDGE]))
    return power / sensor.looks


def _echo(
    ship: SimulatedShip, rough: np.ndarray, sensor: Sensor, rng: Generator
) -> tuple[tuple[slice, slice], np.ndarray]:
    """Adds its deck and streaks to `rough`. Returns where its reflectors show in that, and each look."""
    blur = np.sqrt(sensor.cell + 2 * np.pi * ship.defocus**2 * (1 - ship.pointed))
    energy = ship.amplitude**2 * np.hypot(0.9 * ship.length, blur) * np.hypot(ship.width, blur)
    x, y, w, h = ship.box(2 + 2 * ship.defocus + np.array([0, 3 * ship.sweep]))
    columns, rows = range(int(np.floor(x)), int(x + w) + 1), range(int(np.floor(y)), int(y + h) + 1)
    deck = ship.deck(columns, rows, rng) * (energy * (1 - ship.pointed))
    seen_columns, seen_rows = _seen(columns, rough.shape[1]), _seen(rows, rough.shape[0])
    part = deck[seen_rows.start - rows.start :, seen_columns.start - columns.start :]
    rough[_where(seen_columns, seen_rows)] += part[: len(seen_rows), : len(seen_columns)]

    places, shares = ship.reflectors(rng)
    power = shares * energy * ship.pointed
    smeared = power * min(ship.smear / _ALL_SMEARED + 0.4, 1) * bool(ship.smear)
    amplitudes = np.sqrt((power - smeared) / sensor.cell)
    amplitudes[0] = np.hypot(amplitudes[0], ship.flash)
    # Far side lobes fall as one over the distance.
    lobes = np.linalg.norm(amplitudes) * blur * (2 - 1 / sensor.taper) / (np.pi * _FAINTEST_LOBE)
    reach = int(min(lobes, _LOBE_REACH) + 4 + abs(ship.layover))
    columns = _seen(range(columns.start - reach, columns.stop + reach), rough.shape[1])
    rows = _seen(range(rows.start - reach - int(ship.smear), rows.stop + reach + int(ship.smear)), len(rough))
    if ship.smear:
        rough[_where(columns, rows)] += ship.streaks(places, smeared, columns, rows, rng)
    return _where(columns, rows), sensor.points(places, amplitudes, columns, rows, rng)


def _seen(pixels: range, with_edges: int) -> range:
    start = max(pixels.start, -_EDGE)
    return range(start, max(min(pixels.stop, with_edges - _EDGE), start))


def _where(columns: range, rows: range) -> tuple[slice, slice]:
    return np.s_[rows.start + _EDGE : rows.stop + _EDGE, columns.start + _EDGE : columns.stop + _EDGE]


def render_rows(
    ships: Sequence[SimulatedShip],
    width: int,
    top: int,
    bottom: int,
    seed: int,
    land: np.ndarray | None = None,
) -> np.ndarray:
    """Rows of a calm Sentinel-1 scene as float32 amplitude. `land` marks the land among them."""
    rng, shape = np.random.default_rng((seed, top)), (bottom - top, width)
    surface = surfaces.calm_sea(shape, rng)
    if land is not None and land.any():
        surface = np.where(land, surfaces.land(shape, rng), surface)
    near = [replace(s, y=s.y - top) for s in ships if top - s.length < s.y < bottom + s.length]
    return np.asarray(np.sqrt(image(surface, near, Sensor(), rng)))


def simulated_picture(ships: Sequence[SimulatedShip], width: int, height: int, seed: int = 0) -> np.ndarray:
    """An 8-bit picture of open sea, like those of SSDD."""
    return cv2.convertScaleAbs(render_rows(ships, width, 0, height, seed), alpha=25)
