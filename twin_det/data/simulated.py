"""Training images from the simulated radar: hulls of 2 to 400 pixels, under many sensors and seas."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ..files.labels.records import Record, annotation
from ..simulate import Sensor, SimulatedShip, surfaces
from ..simulate.imaging import image

_SIDE, _LONG_SIDE = 256, 480
# A boat is labelled if speckle is this unlikely to be as bright: a scene has 4e8 pixels.
_SPECKLE_CHANCE = 1e-10
_IN_STREAKS = 30.0  # pixels of smear, which leave few reflectors in focus
_LEAST_BOX = 6.0  # pixels: a smaller one's overlap, which a score estimates, would be mostly chance
_BOAT = 7.0  # pixels, up to which a hull may be too faint to tell from speckle


class Rendered(NamedTuple):
    """Values to read as a product is read, and then to warp into the square that the annotations are for."""

    values: np.ndarray
    matrix: np.ndarray
    side: int
    annotations: list[Record]


def simulated_records(count: int) -> list[Record]:
    """Each record's `render` makes its pixels and annotations."""
    return [rendered_record(f"simulated {seed}", partial(_render, seed)) for seed in range(count)]


def rendered_record(name: str, render: partial[Rendered]) -> Record:
    return {"file_name": name, "image_id": name, "annotations": [], "render": render}


def _render(seed: int) -> Rendered:
    rng = np.random.default_rng((11, seed))
    long_hulls = rng.random() < 0.14
    side, sensor = _LONG_SIDE if long_hulls else _SIDE, _any_sensor(rng)
    # Coarse products average their pixels, and detection enlarges them again.
    averaged = 1 if long_hulls or rng.random() < 0.85 else int(rng.integers(2, 5))
    zoom = 1 / 1.5 if averaged > 1 else rng.uniform(1, 2) if rng.random() < 0.1 and not long_hulls else 1.0
    shape = (int(side / zoom) // averaged * averaged,) * 2
    surface, taken = surfaces.any_sea(shape, rng), np.zeros(shape, np.uint8)
    if rng.random() < 0.2:
        dry, shore = surfaces.any_shore(shape, rng)
        surface, taken = np.where(dry, shore, surface), dry.astype(np.uint8)
    lengths = [_between(70, 420, rng), rng.uniform(70, 420)] * long_hulls
    lengths = sorted(lengths, reverse=True) + [_between(6, 70 / averaged**0.4, rng) for _ in range(5)]
    ships = [ship for length in lengths if (ship := place(_any_ship(length, surface, rng), taken, rng))]
    boats = any_boats(3, surface, taken, sensor, rng)
    unlabelled = [
        ghost for ship in ships if rng.random() < 0.2 and (ghost := _ghost(ship, taken, sensor, rng))
    ]

    bands = [image(surface, ships + boats + unlabelled, sensor, rng)]
    if rng.random() < 0.2 and not long_hulls:  # a second polarisation
        others = [replace(s, amplitude=s.amplitude * _decibels(-8, 2, rng), flash=s.flash / 8) for s in ships]
        bands.append(image(surface**0.5, others, sensor, rng))
    if averaged > 1:
        size = shape[1] // averaged, shape[0] // averaged
        bands = [cv2.resize(band, size, interpolation=cv2.INTER_AREA) for band in bands]
        sensor = replace(sensor, looks=round(sensor.looks * (1 + averaged**2 / sensor.cell)))
    power = np.dstack(bands)
    ships += [boat for boat in boats if shows(boat, power[..., 0], surface, sensor)]
    blur = np.hypot(np.multiply(sensor.resolution, 0.7), (averaged > 1) * averaged / 2)
    return as_product(power, [_scaled(s, 1 / averaged) for s in ships], blur / averaged, zoom * averaged, rng)


def _any_sensor(rng: Generator) -> Sensor:
    if rng.random() < 0.4:  # Sentinel-1
        return Sensor((rng.uniform(1.7, 2.1), rng.uniform(1.4, 2.1)), int(rng.integers(4, 6)))
    resolution = rng.choice([1.0, rng.uniform(1, 2.8)], p=(0.25, 0.75))
    resolution = resolution * np.exp(rng.normal(0, 0.1, 2)).clip(1)
    looks = int(rng.choice([1, 2, 3, 4, 5, 8]))
    return Sensor((resolution[0], resolution[1]), looks, rng.uniform(0.55, 0.9))


def _any_ship(length: float, surface: np.ndarray, rng: Generator) -> SimulatedShip:
    along_an_axis = rng.random() < 0.25
    amplitude = _decibels(12, 32, rng) if length < 70 else _decibels(9, 28, rng)
    ship = SimulatedShip(
        0,
        0,
        length,
        angle=90 * rng.integers(4) + rng.normal(0, 3) if along_an_axis else rng.uniform(0, 360),
        amplitude=amplitude * float(np.median(surface[::16, ::16])),
        slenderness=rng.uniform(3.5, 6) + 2 * min(length / 20, 1) * rng.random(),
        pointed=rng.uniform(0, 0.85),
        flash=amplitude * _decibels(8, 32, rng) * (rng.random() < 0.25),
        smear=min(length, 40) * rng.uniform(0.2, 2) * (rng.random() < 0.35),
        defocus=rng.uniform(0, 1),
        layover=length * rng.uniform(-0.15, 0.15) * (rng.random() < 0.4),
    )
    if length > 40 or rng.random() > 0.15:
        return ship
    sweep, amplitude = rng.uniform(1, 2 + length / 4), max(ship.amplitude, _decibels(19, 28, rng))
    return replace(ship, amplitude=amplitude, pointed=0.4, flash=0, smear=_IN_STREAKS + sweep, sweep=sweep)


def any_boats(
    count: int, surface: np.ndarray, taken: np.ndarray, sensor: Sensor, rng: Generator
) -> list[SimulatedShip]:
    """Most are near the limit of the speckle, on either side. Those under it stand for its rarest peaks."""
    boats = []
    for _ in range(count):
        decibels = rng.uniform(-4, 7) if rng.random() < 0.7 else rng.uniform(7, 22)
        amplitude = sensor.speckle_limit(_SPECKLE_CHANCE) ** 0.5 * 10 ** (decibels / 20)
        length = _between(1.5, _BOAT, rng) if decibels > 0 else rng.uniform(1, 2.5)
        smear = rng.uniform(2, 12) * (rng.random() < 0.3 and decibels > 3)
        boat = SimulatedShip(
            0, 0, length, rng.uniform(0, 360), 1, rng.uniform(3, 5), rng.random(), smear=smear
        )
        if placed := place(replace(boat, defocus=rng.uniform(0, 0.8) * (decibels > 0)), taken, rng):
            boats.append(replace(placed, amplitude=amplitude * _around(placed, surface, 1, 6).mean()))
    return boats


def shows(boat: SimulatedShip, power: np.ndarray, surface: np.ndarray, sensor: Sensor) -> bool:
    peak = _around(boat, power, len(power) / len(surface), 2).max()
    return bool(peak > sensor.speckle_limit(_SPECKLE_CHANCE) * np.mean(_around(boat, surface, 1, 6) ** 2))


def _around(ship: SimulatedShip, values: np.ndarray, scale: float, reach: int) -> np.ndarray:
    x, y = int(ship.x * scale), int(ship.y * scale)
    return values[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]


def _ghost(ship: SimulatedShip, taken: np.ndarray, sensor: Sensor, rng: Generator) -> SimulatedShip | None:
    """An azimuth ambiguity: a faint copy, out of focus."""
    amplitude = sensor.speckle_limit(_SPECKLE_CHANCE) ** 0.5 * rng.uniform(0.4, 0.9)
    length, smear = min(ship.length, 25), rng.uniform(35, 70)
    return place(
        replace(ship, length=length, amplitude=amplitude, pointed=0.9, flash=0, smear=smear), taken, rng
    )


def place(ship: SimulatedShip, taken: np.ndarray, rng: Generator) -> SimulatedShip | None:
    """The ship at a free place, which is marked as taken, if a few tries find one."""
    for _ in range(6):
        slack = np.maximum(np.subtract(taken.shape[::-1], ship.box()[2:]), 0)
        x, y = np.divide(taken.shape[::-1], 2) + slack * rng.uniform(-0.5, 0.5, 2)
        moved = replace(ship, x=x, y=y)
        corners, room = [moved.outline().astype(np.int32)], np.zeros_like(taken)
        cv2.polylines(cv2.fillPoly(room, corners, (1,)), corners, True, (1,), 10)
        if not (room & taken).any():
            taken |= room
            return moved
    return None


def _scaled(ship: SimulatedShip, scale: float) -> SimulatedShip:
    return replace(
        ship, x=ship.x * scale, y=ship.y * scale, length=ship.length * scale, sweep=ship.sweep * scale
    )


def as_product(
    power: np.ndarray, ships: list[SimulatedShip], blur: np.ndarray, zoom: float, rng: Generator
) -> Rendered:
    """As a raster of power, a clipped one or an 8-bit picture; some are turned, as a map projection does."""
    turn = rng.normal(0, 12) if rng.random() < 0.3 else 0.0
    side = round(len(power) * zoom)
    matrix = cv2.getRotationMatrix2D((0, 0), turn, zoom)
    matrix[:, 2] = (side - 1) / 2 - matrix[:, :2].sum(1) * (len(power) - 1) / 2
    annotations = []
    for ship in ships:
        x, y = matrix @ (ship.x - 0.5, ship.y - 0.5, 1) + 0.5
        moved = replace(ship, x=x, y=y, length=ship.length * zoom, angle=ship.angle - turn)
        shown = np.hypot(blur, (0, ship.sweep)) * zoom
        reach = np.maximum(shown, (_LEAST_BOX - moved.box(0)[2:]) / 2).clip(1)
        annotations.append(
            annotation(moved.box(reach).tolist(), 0, outlines=[moved.outline().ravel().tolist()])
        )
    kind = rng.random()
    if kind < 0.25:
        power = (np.sqrt(power.max(2)) * rng.uniform(10, 36)).clip(1, 255).astype(np.uint8)
    elif kind < 0.33:
        power = power.clip(max=_decibels(18, 30, rng) ** 2)
    return Rendered(power, matrix, side, annotations)


def _between(least: float, most: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


def _decibels(least: float, most: float, rng: Generator) -> float:
    """As a ratio of amplitudes."""
    return float(10 ** (rng.uniform(least, most) / 20))
