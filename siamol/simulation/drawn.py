"""Drawn ships and water, for clips that need no photos."""

import cv2
import numpy as np

from .crossings import crossing
from .scene import HEIGHT, HORIZON, WIDTH, Scene


def drawn_crossing(kind: str, rng: np.random.Generator) -> Scene:
    hulls = [(170, 40, 35), (30, 45, 90), (40, 40, 40), (30, 90, 60)]
    ships = [_ship(hull, rng, cargo=index != 1) for index, hull in enumerate(hulls)]
    return crossing(kind, ships, _sea(rng), rng)


def _ship(hull: tuple[int, int, int], rng: np.random.Generator, cargo: bool) -> np.ndarray:
    """A container ship or a ferry, as RGBA."""
    ship = np.zeros((120, 400, 4), np.uint8)

    def block(x: int, y: int, w: int, h: int, colour: tuple[int, ...]) -> None:
        cv2.rectangle(ship, (x, y), (x + w, y + h), (*colour, 255), cv2.FILLED)

    left, length = (25, 70) if cargo else (20, 320)
    block(left + 15, 0, 22, 25, hull)
    block(left, 20, length, 55, (235, 235, 228))
    for y in range(27, 66, 14):
        for x in range(left + 6, left + length - 8, 14):
            block(x, y, 8, 6, (40, 55, 70))
    for x in range(110, 340, 38) if cargo else ():
        for y in range(58, int(rng.integers(15, 45)), -15):
            block(x, y, 35, 13, tuple(rng.integers(40, 220, 3).tolist()))
    cv2.fillPoly(ship, [np.array([(0, 72), (340, 72), (399, 58), (370, 119), (12, 119)])], (*hull, 255))
    block(14, 108, 356, 3, (225, 225, 225))
    return ship


def _sea(rng: np.random.Generator) -> np.ndarray:
    rows = np.arange(HEIGHT)
    stops = [0, HORIZON - 1, HORIZON, HEIGHT]
    colours = np.array([(130, 170, 215), (215, 225, 232), (95, 130, 155), (35, 75, 105)])
    gradient = np.stack([np.interp(rows, stops, channel) for channel in colours.T], 1)
    waves = (
        cv2.resize(rng.normal(0, 9, (HEIGHT // 2, WIDTH // 12)), (WIDTH, HEIGHT)) * (rows >= HORIZON)[:, None]
    )
    return (gradient[:, None] + waves[..., None]).clip(0, 255).astype(np.uint8)
