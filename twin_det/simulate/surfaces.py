"""How strongly the sea, ice and land scatter, as float32 amplitude before speckle. The usual sea has 1."""

import cv2
import numpy as np
from numpy.random import Generator

Shape = tuple[int, ...]


def noise(shape: Shape, grain: float | tuple[float, float], rng: Generator) -> np.ndarray:
    """Smooth and of about unit spread, with features `grain` pixels tall and wide."""
    coarse = rng.standard_normal((np.divide(shape, grain).astype(int) + 2).tolist(), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def calm_sea(shape: Shape, rng: Generator) -> np.ndarray:
    return np.asarray(np.exp(0.06 * noise(shape, 24, rng)))


def land(shape: Shape, rng: Generator) -> np.ndarray:
    return np.asarray(3 * np.exp(0.3 * noise(shape, 30, rng) + 0.42 * noise(shape, 3, rng)))


def any_sea(shape: Shape, rng: Generator) -> np.ndarray:
    """With wind, and now and then swell, breaking waves, slicks, a front or ice."""
    logs = rng.uniform(0, 0.12) * noise(shape, rng.uniform(12, 80), rng)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    turn = rng.uniform(0, 2 * np.pi)
    downwind = (columns * np.cos(turn) + rows * np.sin(turn)).astype(np.float32)
    if rng.random() < 0.3:  # swell
        crests = 2 * np.pi * downwind / rng.uniform(7, 45) + 2 * noise(shape, 40, rng)
        logs += rng.uniform(0.05, 0.3) * np.sin(crests) * (1 + 0.4 * noise(shape, 30, rng))
    if rng.random() < 0.25:  # breaking waves, which their motion draws out along azimuth
        logs += rng.uniform(0.05, 0.25) * noise(shape, (rng.uniform(3, 12), rng.uniform(1.5, 4)), rng)
    if rng.random() < 0.15:  # slicks
        slicks = noise(shape, rng.uniform(30, 90), rng) + 0.25 * noise(shape, 9, rng)
        logs -= rng.uniform(0.3, 1.1) * (3 - 10 * np.abs(slicks - rng.normal())).clip(0, 1)
    if rng.random() < 0.12:  # a front, or the seam between two swaths
        edge = downwind - np.median(downwind) + rng.choice([0, 15]) * noise(shape, 50, rng)
        logs += rng.uniform(0.1, 0.6) * np.tanh(edge / rng.uniform(0.5, 12)) / 2
    if rng.random() < 0.07:  # ice: floes with bright rims and ridges, among leads
        floes = noise(shape, rng.uniform(20, 60), rng) + 0.2 * noise(shape, 6, rng) + rng.uniform(-0.3, 0.8)
        ridges = np.exp(-((floes % 0.9 / 0.12) ** 2))
        logs += (floes > 0) * (rng.uniform(0.2, 0.9) + rng.uniform(0.1, 0.6) * ridges)
    return np.asarray(np.exp(logs), np.float32)


def any_shore(shape: Shape, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Where there is land or a breakwater, and how strongly it scatters: fields, and in places a town."""
    dry = noise(shape, rng.uniform(90, 250), rng) + 0.12 * noise(shape, 12, rng) > rng.uniform(0.2, 1.2)
    towns = (noise(shape, 50, rng) + rng.normal(0, 0.7)).clip(0, 1)
    buildings = towns * rng.uniform(0.4, 1.1) * (1 + noise(shape, rng.uniform(1.5, 3), rng))
    amplitude = land(shape, rng) ** rng.uniform(0.6, 1.2) * np.exp(buildings)
    wall = np.zeros(shape, np.uint8)
    if rng.random() < 0.5:
        bend = rng.random(2) * shape[::-1]
        turns = rng.uniform(0, 2 * np.pi) + np.array([0, np.pi + rng.normal(0, 0.5)])
        ends = bend + 2 * max(shape) * np.column_stack([np.cos(turns), np.sin(turns)])
        cv2.polylines(
            wall, [np.array([ends[0], bend, ends[1]], np.int32)], False, (1,), int(rng.integers(1, 3))
        )
    stones = rng.uniform(3, 20) * np.exp(0.3 * noise(shape, 5, rng))
    return dry | (wall > 0), np.where(dry, amplitude, stones).astype(np.float32)
