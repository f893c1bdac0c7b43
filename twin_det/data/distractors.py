"""Drawn wakes, breakers, glitter and birds: what a camera sees more of than photographs of ships show."""

import cv2
import numpy as np
from numpy.random import Generator

from ..runtime.boxes import shared_area

_WAKE, _BREAKERS, _GLITTER, _BIRDS = 0.5, 0.25, 0.06, 0.2  # shares of ships, or of pieces, that get each


def add_distractors(image: np.ndarray, boxes: np.ndarray, waterline: float | None, rng: Generator) -> None:
    """None covers more of a ship than its stern. From the row `waterline` down, if known, there is water."""
    height, width = image.shape[:2]
    for number, box in enumerate(boxes):
        if box[2] - box[0] < width / 2 and rng.random() < _WAKE:
            _wake(image, box, np.delete(boxes, number, 0), rng)
    if waterline is not None and (top := max(waterline, 0)) < height:
        for _ in range(rng.integers(1, 4) * (rng.random() < _BREAKERS)):
            corner, length = rng.uniform((0, top), (width, height)), rng.uniform(10, 0.4 * width + 10)
            size = length, length / rng.uniform(3, 12)
            _foam(image, np.append(corner, corner + size), boxes, rng.random() < 0.5, rng)
        if rng.random() < _GLITTER:
            left = rng.uniform(-0.2, 0.9) * width
            _foam(
                image, np.array([left, top, left + width * rng.uniform(0.1, 0.5), height]), boxes, None, rng
            )
    for _ in range(rng.integers(1, 4) * (rng.random() < _BIRDS)):
        _bird(image, boxes, rng)


def _wake(image: np.ndarray, ship: np.ndarray, others: np.ndarray, rng: Generator) -> None:
    """It rises from under the stern, so that no edge tells where the ship ends. Spray can be the taller."""
    x1, y1, x2, y2 = ship
    length, tall = (x2 - x1) * rng.uniform(1, 5), min(y2 - y1, (x2 - x1) / 1.5) * rng.uniform(0.3, 1.8)
    left, under = rng.random() < 0.5, (x2 - x1) * rng.uniform(0.1, 0.45)
    start = x1 + under - length if left else x2 - under
    middle = y2 - min(tall, y2 - y1) * rng.uniform(0.05, 0.35)
    _foam(
        image, np.array([start, middle - tall * 0.7, start + length, middle + tall * 0.7]), others, left, rng
    )


def _foam(
    image: np.ndarray, box: np.ndarray, ships: np.ndarray, leftward: bool | None, rng: Generator
) -> None:
    """White water that fades to the left or right; or with None, sparks of the sun."""
    x1, y1, x2, y2 = np.rint(box).astype(int).clip(0, np.tile(image.shape[1::-1], 2)).tolist()
    if (
        min(x2 - x1, y2 - y1) < 2
        or (shared_area(ships, box) > 0.15 * np.prod(ships[:, 2:] - ships[:, :2], 1)).any()
    ):
        return
    rows, columns = y2 - y1, x2 - x1
    grain = sum(
        cv2.resize(
            rng.standard_normal((rows // cell + 2, columns // (3 * cell) + 2), np.float32), (columns, rows)
        )
        for cell in ((1,) if leftward is None else (1, rows // 4 + 1))
    )
    along, across = np.linspace(0, 1, columns, dtype="f"), np.linspace(-1, 1, rows, dtype="f")[:, None]
    if leftward is None:
        cover = grain - 2.2 + 2 * np.sin(np.pi * along)
    else:
        behind = 1 - along if leftward else along
        fade = (1 - behind) ** rng.uniform(0.2, 1.2) * np.minimum(behind / rng.uniform(0.03, 0.15), 1)
        spread = np.interp(behind, (0, rng.uniform(0.15, 0.8)), (rng.uniform(0.25, 0.7), 0.85))
        body = 1 - (np.abs(across + 0.1 * grain) / spread).clip(0, 1)
        cover = fade * body ** rng.uniform(0.7, 2) * (rng.uniform(1.2, 3.5) + 0.6 * grain) - 0.05
    cover, water = np.float32(rng.uniform(0.5, 1)) * np.clip(cover, 0, 1, dtype="f"), image[y1:y2, x1:x2]
    white = np.full_like(water, min(int(water.mean() * 1.3 + rng.uniform(100, 190)), 250))
    water[:] = cv2.blendLinear(white, water, cover, 1 - cover)


def _bird(image: np.ndarray, ships: np.ndarray, rng: Generator) -> None:
    span, centre = float(np.exp(rng.uniform(np.log(3), np.log(45)))), rng.uniform(0, image.shape[1::-1])
    if shared_area(ships, np.append(centre - span, centre + span)).any():
        return
    elbow, tip, chord, turn = (
        rng.uniform(-0.45, 0.1),
        rng.uniform(-0.6, 0.35),
        rng.uniform(0.08, 0.2),
        rng.normal(0, 0.35),
    )
    rotation = span * np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    wing = np.array([(0, 0), (0.45, elbow), (1, tip), (0.45, elbow + chord), (0, chord)])
    oval = cv2.ellipse2Poly((0, 0), (28, 11), int(rng.integers(180)), 0, 360, 30)
    body = np.divide(oval, 100) + np.array([0, chord / 2])
    grey = rng.choice([rng.uniform(15, 90), rng.uniform(150, 240)])
    for part in (wing * (-rng.uniform(0.4, 1), 1), body, wing):
        corners = ((part @ rotation + centre) * 16).astype(np.int32)
        cv2.fillPoly(image, [corners], (grey * rng.uniform(0.75, 1.05),) * 3, cv2.LINE_AA, 4)
