"""Six ways for a ship to be hidden. Every ship changes speed, size and bearing as it goes."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from .scene import HEIGHT, HORIZON, WIDTH, Actor, Scene

KINDS = ("partial", "full", "lookalike", "piers", "long", "exit")


def crossing(kind: str, ships: Sequence[np.ndarray], backdrop: np.ndarray, rng: np.random.Generator) -> Scene:
    """A scene from four RGBA cut-outs: the target, the ship that it meets, and two in the distance."""
    script = Script(260 if kind in ("long", "exit") else 180, rng)
    hull, other, *distant = ships
    width, line = rng.uniform(85, 135), rng.uniform(205, 250)
    height = min(width * hull.shape[0] / hull.shape[1], width / rng.uniform(2.5, 5))
    size = np.array([width, height])
    route = [110, rng.uniform(220, 250), 320, rng.uniform(390, 420), 530]
    against = [WIDTH + 60, 320, -60]
    lines = [line, line + rng.uniform(-8, 8)]
    front: list[Actor] = []
    camera = script.wander(2.5, 12, 2) + script.wander(0.5, 1, 2)
    if kind == "partial":
        front = [script.ship(other, against, [line + 0.4 * height + 4], size * rng.uniform(0.9, 1.2))]
    elif kind == "full":
        front = [script.ship(other, [WIDTH + 130, 320, -130], [line + 22], _covering(other, size, 2.2))]
    elif kind == "lookalike":  # a sister ship, which meets or overtakes the target
        meets = rng.random() < 0.5
        sister = (hull[:, ::-1] if meets else hull) * np.append(rng.uniform(0.85, 1, 3), 1)
        course = against if meets else [-130, 320, WIDTH + 130]
        front = [script.ship(sister.astype(np.uint8), course, [line + 0.12 * height + 2], size * 1.2)]
    elif kind == "piers":
        piers = [(225, 0.25 * width), (390, rng.uniform(1.15, 1.35) * width)]
        front = [script.still(concrete(rng), x, line + 45, (across, line + 45)) for x, across in piers]
        front.append(script.still(concrete(rng), WIDTH / 2, 50, (WIDTH + 40, 60)))
    elif kind == "long":  # it slows down or speeds up behind a ship that hardly moves
        route = [70, rng.uniform(240, 290), rng.uniform(310, 350), rng.uniform(390, 450), 590]
        front = [script.ship(other, [355, 325], [line + 25], _covering(other, size, 2.4))]
    else:  # it leaves, and comes back on another line while a second ship crosses the frame
        route = [WIDTH - 200, WIDTH, WIDTH + 200, WIDTH, WIDTH - 230]
        lines = [line, line, *[line + rng.choice([-1, 1]) * rng.uniform(35, 60)] * 2]
        front = [script.ship(other, [-80, WIDTH - 150], [HEIGHT - 25], size * 1.1)]
    far = [
        script.ship(
            ship, rng.uniform(0, WIDTH) + rng.uniform(-60, 60, 2), [HORIZON + 12 * row], size * 0.3 * row
        )
        for row, ship in enumerate(distant, 1)
    ]
    actors = [*far, script.ship(hull, route, lines, size), *front]
    if rng.random() < 0.5:
        actors = [
            Actor(cv2.flip(a.sprite, 1), a.path * (-1, 1, 1, 1, -1) + (WIDTH, 0, 0, 0, 0)) for a in actors
        ]
    return Scene(backdrop, actors, len(far), camera)


class Script:
    def __init__(self, frames: int, rng: np.random.Generator) -> None:
        self.frames, self.rng = frames, rng

    def through(self, points: Sequence[float] | np.ndarray) -> np.ndarray:
        """A smooth course through points that are evenly spaced in time."""
        course = np.interp(np.linspace(0, 1, self.frames), np.linspace(0, 1, len(points)), points)
        return gaussian_filter1d(course, 8, mode="nearest")

    def wander(self, amount: float, slowness: float, count: int) -> np.ndarray:
        noise = gaussian_filter1d(self.rng.normal(size=(self.frames, count)), slowness, axis=0)
        return amount * (noise - noise.mean(0)) / noise.std(0)

    def ship(
        self, sprite: np.ndarray, xs: Sequence[float] | np.ndarray, lines: Sequence[float], size: np.ndarray
    ) -> Actor:
        growth, turn = self.rng.uniform(-0.2, 0.2, 2)
        sizes = size * np.exp(np.outer(np.linspace(-1, 1, self.frames), (growth + turn / 2, growth)))
        swell = self.wander(1, 4, 2) * (0.7, 0.008)
        return Actor(
            sprite, np.column_stack([self.through(xs), self.through(lines) + swell[:, 0], sizes, swell[:, 1]])
        )

    def still(self, sprite: np.ndarray, x: float, foot: float, size: tuple[float, float]) -> Actor:
        return Actor(sprite, np.tile([x, foot, *size, 0], (self.frames, 1)))


def _covering(sprite: np.ndarray, size: np.ndarray, length: float) -> np.ndarray:
    """A size at which the solid part of the sprite stands higher than a ship of `size`, from nearer water."""
    solid = np.percentile((sprite[..., 3] > 127).mean(0), 35)
    return np.array([length * size[0], (size[1] + 28) / solid])


def concrete(rng: np.random.Generator) -> np.ndarray:
    stains = cv2.resize(rng.normal(0, 12, (10, 24)), (96, 192)) + rng.normal(0, 5, (192, 96))
    stains[::24] -= 35
    colour = rng.uniform(90, 170) * np.array([1.03, 1, 0.94]) + stains[..., None]
    return np.dstack([colour.clip(0, 255), np.full(stains.shape, 255)]).astype(np.uint8)
