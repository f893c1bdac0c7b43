"""OpenSARShip's chips, each of one Sentinel-1 ship that AIS confirms, set in simulated sea."""

import csv
import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ..files.errors import blame
from ..files.gdal import open_dataset
from ..files.labels.records import Record
from ..simulate import Sensor, SimulatedShip, surfaces
from ..simulate.imaging import image
from .simulated import Rendered, any_boats, as_product, place, rendered_record, shows

PIXEL_M = 10.0
# The scenes that training leaves out.
HELD_OUT = {"val": ("20160518T084127",), "test": ("20150902T102505", "20161018T095407")}
_MARKS_EXCESS_M = 10.0  # by which the makers' bow and stern are further apart than AIS says, on average
_SIDE, _IMAGES, _CHIPS = 256, 700, 6


@dataclass(frozen=True)
class Chip:
    path: Path
    ship: SimulatedShip  # its place counts from the chip's middle, and its size is AIS's where that is known
    measured: bool  # whether it is

    def power(self) -> np.ndarray:
        """As (rows, columns, polarisations), over each one's mean on the sea."""
        with open_dataset(self.path) as dataset:
            bands = np.dstack(list(dataset.read()))
        rim = np.concatenate(
            [bands[:4], bands[-4:], bands[:, :4].swapaxes(0, 1), bands[:, -4:].swapaxes(0, 1)]
        )
        return np.asarray(bands / (1.07 * np.median(rim, (0, 1))), np.float32)


def read_chips(index: Path, split: str) -> list[Chip]:
    """`split` is "fit", "val" or "test"."""
    chips = []
    with blame(index, "not OpenSARShip's index", KeyError), index.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            scene = row["chip"].partition("/")[0]
            if split != next((name for name, scenes in HELD_OUT.items() if scene in scenes), "fit"):
                continue
            bow, stern = (complex(float(row[f"{e}_dx"]), float(row[f"{e}_dy"])) for e in ("bow", "stern"))
            length = float(row["ais_length_m"] or abs(bow - stern) * PIXEL_M - _MARKS_EXCESS_M)
            middle, axis = (bow + stern) / 2, bow - stern
            ship = SimulatedShip(
                middle.real,
                middle.imag,
                length / PIXEL_M,
                math.degrees(math.atan2(axis.imag, axis.real)),
                slenderness=length / float(row["ais_width_m"] or length / 6),
            )
            chips.append(Chip(index.parent / row["chip"], ship, bool(row["ais_length_m"])))
    return chips


def set_in(sea: np.ndarray, power: np.ndarray, ship: SimulatedShip, x: int, y: int) -> SimulatedShip:
    """Blends a chip's `power` into the `sea` with its middle pixel at x, y, and returns the ship there.

    It takes the ship and the cross of its side lobes, and leaves the chip's corners, which may hold others.
    """
    half = len(power) // 2
    offsets = np.abs(np.arange(len(power)) - half).astype(np.float32)
    beyond = (offsets[:, None] - ship.box()[2:] / 2 - 2).astype(np.float32)
    weight = (1 - np.minimum(beyond[None, :, 0], beyond[:, None, 1]) / 3).clip(0, 1)
    weight *= ((half - np.maximum.outer(offsets, offsets)) / max(half / 4, 3)).clip(0, 1)
    room = np.pad(sea, [(half, half), (half, half), (0, 0)], constant_values=1)
    part = room[y : y + len(power), x : x + len(power)]
    part[:] = part ** (1 - weight[..., None]) * power.clip(1e-3) ** weight[..., None]
    sea[:] = room[half:-half, half:-half]
    return replace(ship, x=x + 0.5 + ship.x, y=y + 0.5 + ship.y)


def opensarship_records(index: Path) -> list[Record]:
    chips = read_chips(index, "fit")
    return [rendered_record(f"opensarship {seed}", partial(_render, chips, seed)) for seed in range(_IMAGES)]


def _render(chips: list[Chip], seed: int) -> Rendered:
    rng, sensor, shape = np.random.default_rng((12, seed)), Sensor(), (_SIDE, _SIDE)
    surface, taken = surfaces.calm_sea(shape, rng), np.zeros(shape, np.uint8)
    places = []
    for number in rng.integers(len(chips), size=_CHIPS):
        chip = chips[number]
        if spot := place(SimulatedShip(0, 0, 3 * chip.ship.length + 10, 90, slenderness=1.5), taken, rng):
            places.append((chip, int(spot.x), int(spot.y)))
    boats = any_boats(2, surface, taken, sensor, rng)
    sea = np.dstack([image(surface, boats, sensor, rng) for _ in range(1 + (rng.random() < 0.35))])
    ships = [boat for boat in boats if shows(boat, sea.max(2), surface, sensor)]
    for chip, x, y in places:
        power = chip.power()
        power = power[..., np.resize(rng.permutation(power.shape[2]), sea.shape[2])]
        ships.append(set_in(sea, _other_wind(power, rng), chip.ship, x, y))
    return as_product(
        sea, ships, np.multiply(sensor.resolution, 0.7), float(rng.choice([1, 1, 0.9, 1.2])), rng
    )


def _other_wind(power: np.ndarray, rng: Generator) -> np.ndarray:
    """The chip with its echo stronger or weaker, but never lost in the speckle."""
    smooth = cv2.GaussianBlur(power, (0, 0), 1).reshape(power.shape)
    decibels = max(rng.uniform(-12, 5), min(14 - 10 * np.log10(power.max()), 5))
    gain = 1 + (10 ** (decibels / 10) - 1) * (1 - 1.5 / smooth).clip(0)
    return np.asarray(power * gain, np.float32)
