"""Simulated radar scenes with known ships, for the demo, the tests and the benchmarks."""

from dataclasses import dataclass

import cv2
import numpy as np

_LOOKS = 4.4  # as in a Sentinel-1 GRD product


@dataclass(frozen=True)
class SimulatedShip:
    """Sizes are in pixels, the angle in degrees clockwise from the x axis; the sea's amplitude is 1."""

    x: float
    y: float
    length: float
    angle: float
    amplitude: float = 12.0

    def outline(self) -> np.ndarray:
        along = np.array([-0.5, -0.45, 0.3, 0.5, 0.3, -0.45, -0.5]) * self.length
        across = np.array([0.3, 0.5, 0.5, 0.0, -0.5, -0.5, -0.3]) * (2.5 + self.length / 7)
        turned = (along + 1j * across) * np.exp(1j * np.radians(self.angle))
        return np.column_stack([self.x + turned.real, self.y + turned.imag])

    def box(self) -> np.ndarray:
        """x, y, w, h."""
        outline = self.outline()
        return np.concatenate([outline.min(0), np.ptp(outline, axis=0)])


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


def render_rows(
    ships: list[SimulatedShip], width: int, top: int, bottom: int, seed: int, land: np.ndarray | None = None
) -> np.ndarray:
    """Rows of a scene as float32 amplitude. `land` marks the land among them."""
    rng = np.random.default_rng((seed, top))
    size = width, bottom - top

    def texture(grain: int, strength: float) -> np.ndarray:
        coarse = rng.standard_normal((size[1] // grain + 2, width // grain + 2), np.float32)
        return np.exp(strength * cv2.resize(coarse, size))

    amplitude = texture(24, 0.08)
    if land is not None and land.any():
        amplitude = np.where(land, 3 * texture(30, 0.35) * texture(3, 0.5), amplitude)
    for ship in ships:
        if top - ship.length < ship.y < bottom + ship.length:
            _paint(amplitude, ship, top, rng)
    amplitude *= np.sqrt(rng.standard_gamma(_LOOKS, size[::-1], np.float32) / np.float32(_LOOKS))
    return amplitude


def _paint(amplitude: np.ndarray, ship: SimulatedShip, top: int, rng: np.random.Generator) -> None:
    outline = ship.outline() - (0, top)
    x1, y1 = (outline.min(0) - 3).clip(0).astype(int)
    x2, y2 = (outline.max(0) + 4).clip(0).astype(int)
    patch = amplitude[y1:y2, x1:x2]
    if patch.size:
        fine = np.zeros((4 * patch.shape[0], 4 * patch.shape[1]), np.float32)
        cv2.fillPoly(fine, [((outline - (x1, y1)) * 4).astype(np.int32)], (1,))
        hull = cv2.resize(fine, patch.shape[::-1], interpolation=cv2.INTER_AREA)
        reflectors = np.exp(0.5 * rng.standard_normal(patch.shape, np.float32))
        patch[:] = np.hypot(patch, cv2.GaussianBlur(hull * reflectors, (0, 0), 0.5) * ship.amplitude)


def simulated_picture(ships: list[SimulatedShip], width: int, height: int, seed: int = 0) -> np.ndarray:
    """An 8-bit picture of open sea, like those of SSDD."""
    return cv2.convertScaleAbs(render_rows(ships, width, 0, height, seed), alpha=25)
