"""Ships as a rough deck with reflectors on it. Places are x + iy, in pixels."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

_MOST_REFLECTORS = 60


@dataclass(frozen=True)
class SimulatedShip:
    """Sizes are in pixels, the angle in degrees clockwise from the x axis; the sea's amplitude is 1."""

    x: float
    y: float
    length: float
    angle: float
    amplitude: float = 12.0  # the root mean square over its image
    slenderness: float = 6.0  # length over width
    pointed: float = 0.3  # the share of its power that comes from single reflectors
    flash: float = 0.0  # the amplitude of one more, which faces the radar squarely
    smear: float = 0.0  # how far its rolling spreads the reflectors along azimuth
    defocus: float = 0.6  # the deviation of the blur that its motion gives its deck
    sweep: float = 0.0  # the same along azimuth alone, as when it is under way or pitches
    layover: float = 0.0  # how far its superstructure leans along range

    @property
    def width(self) -> float:
        return self.length / self.slenderness

    def at(self, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        """Places on it, from shares of its length and width that run from -0.5 to 0.5."""
        turn = cmath.rect(1, math.radians(self.angle))
        return np.asarray(complex(self.x, self.y) + (along * self.length + 1j * across * self.width) * turn)

    def outline(self) -> np.ndarray:
        corners = self.at(
            np.array([-0.5, -0.45, 0.35, 0.5, 0.35, -0.45, -0.5]),
            np.array([0.3, 0.5, 0.5, 0.0, -0.5, -0.5, -0.3]),
        )
        return np.column_stack([corners.real, corners.imag])

    def box(self, blur: float | np.ndarray = 1.25) -> np.ndarray:
        """x, y, w, h around what shows of it, which reaches `blur` pixels past the hull."""
        outline = self.outline()
        return np.concatenate([outline.min(0) - blur, np.ptp(outline, axis=0) + 2 * blur])

    def deck(self, columns: range, rows: range, rng: Generator) -> np.ndarray:
        """How its diffuse power is shared among those pixels. Sides and bulkheads outshine the deck."""
        fine = 4 if self.length < 60 else 1
        corners = (self.outline() - (columns.start, rows.start)) * fine - 0.5
        polygon = [np.rint(corners * 16).astype(np.int32)]
        canvas = np.zeros((fine * len(rows), fine * len(columns)), np.float32)
        cv2.fillPoly(canvas, polygon, (1,), shift=4)
        if self.width > 5:
            cv2.polylines(canvas, polygon, True, (rng.uniform(1, 5),), 2 * fine, shift=4)
        power = cv2.resize(canvas, (len(columns), len(rows)), interpolation=cv2.INTER_AREA)
        grain = max(self.width / 2, 2)
        patches = rng.standard_normal((int(len(rows) / grain) + 2, int(len(columns) / grain) + 2), np.float32)
        power = power * np.exp(rng.uniform(0.2, 1.2) * cv2.resize(patches, power.shape[::-1]))
        across, down = self.defocus + 1e-3, math.hypot(self.defocus, self.sweep) + 1e-3
        power = cv2.GaussianBlur(power, (0, 0), across, sigmaY=down, borderType=cv2.BORDER_CONSTANT)
        return np.asarray(power / power.sum())

    def reflectors(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Their places, and their shares of the power. A third stand on the superstructure, aft."""
        count = min(2 + int(self.length * rng.uniform(0.3, 1)), _MOST_REFLECTORS)
        aft = rng.random(count) < 1 / 3
        along = np.where(aft, rng.uniform(-0.47, -0.3, count), rng.uniform(-0.48, 0.48, count))
        across = rng.uniform(-0.6, 0.6, count).clip(-0.45, 0.45) * np.minimum((0.5 - along) / 0.15, 1)
        places = self.at(along, across) + self.layover * aft * rng.random(count)
        power = np.exp(rng.uniform(0.5, 1.8) * rng.standard_normal(count))
        return places, power / power.sum()

    def streaks(
        self, places: np.ndarray, power: np.ndarray, columns: range, rows: range, rng: Generator
    ) -> np.ndarray:
        """That power of its reflectors among those pixels, as its rolling spreads each along azimuth."""
        reach = 0.3 + 0.3 * self.smear * rng.random(len(places)) ** 2
        offsets = np.array(rows)[:, None] + 0.5 - places.imag - rng.uniform(-1, 1) * reach
        down = np.exp(-np.abs(offsets) / reach) / (2 * reach)
        across = (1 - np.abs(np.array(columns) + 0.5 - places.real[:, None])).clip(0)
        return np.asarray((down * power) @ across, np.float32)


def scatter_ships(
    width: int, height: int, count: int, seed: int, lengths: tuple[float, float] = (12, 40)
) -> list[SimulatedShip]:
    """Ships 15 to 28 dB above the sea, each in a cell of its own so that none overlap."""
    rng = np.random.default_rng(seed)
    cell = 2 * lengths[1]
    columns, rows = int(width / cell), int(height / cell)
    ships = []
    for place in rng.choice(columns * rows, count, replace=False):
        x, y = (np.array([place % columns, place // columns]) + rng.uniform(0.3, 0.7, 2)) * cell
        length, angle, decibels = rng.uniform(*lengths), rng.uniform(0, 360), rng.uniform(15, 28)
        ships.append(SimulatedShip(float(x), float(y), length, angle, 10 ** (decibels / 20)))
    return ships
