"""Rendering cut-out ships on moving water."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

WIDTH, HEIGHT, HORIZON = 640, 360, 120


@dataclass(frozen=True)
class Actor:
    """An RGBA cut-out, and for each frame its centre x, waterline y, width, height and roll in radians."""

    sprite: np.ndarray
    path: np.ndarray


class Shot(NamedTuple):
    frame: np.ndarray
    boxes: np.ndarray  # each actor's corner box, hidden parts included, cut at the frame's edge
    shares: np.ndarray  # of each actor, that can be seen
    box: np.ndarray  # the target's
    visible: float


@dataclass(frozen=True)
class Scene:
    backdrop: np.ndarray  # HEIGHT × WIDTH, with water below HORIZON
    actors: list[Actor]  # from far to near
    target: int  # which of the actors
    camera: np.ndarray  # for each frame, how far the picture moves along x and y

    def shots(self, rng: np.random.Generator) -> Iterator[Shot]:
        columns, rows = np.meshgrid(np.arange(WIDTH, dtype="f"), np.arange(HEIGHT, dtype="f"))
        depth = (rows[:, :1] - HORIZON).clip(0) / (HEIGHT - HORIZON)
        light = 1 + rng.uniform(0.05, 0.2) * np.sin(np.arange(len(self.camera)) / 45 + rng.uniform(0, 7))
        grain = rng.normal(0, 2.5, (2 * HEIGHT, WIDTH, 3)).astype("f")
        for time, (right, down) in enumerate(self.camera.tolist()):
            ripple = 5 * depth * np.sin(14 * np.sqrt(depth) * np.pi - 0.35 * time)
            grid = columns + (ripple + 0.4 * time * depth - right), rows - down
            frame = cv2.remap(self.backdrop, *grid, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            boxes, shares, drawn = np.zeros((len(self.actors), 4)), np.zeros(len(self.actors)), []
            for index, actor in enumerate(self.actors):
                pose = actor.path[time] + (right, down, 0, 0, 0)
                if abs(pose[0] - WIDTH / 2) > WIDTH / 2 + 0.6 * pose[2] + 2:
                    continue
                layer, area = _place(actor.sprite, pose)
                alpha = cv2.extractChannel(layer, 3) / np.float32(255)
                frame = cv2.blendLinear(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), frame, alpha, 1 - alpha)
                boxes[index] = cv2.boundingRect((alpha > 0.5).view(np.uint8))
                drawn.append((index, alpha, area))
            clear = np.ones((HEIGHT, WIDTH), "f")
            for index, alpha, area in reversed(drawn):
                seen = alpha * clear
                shares[index], clear = min(1.0, float(seen.sum()) / area), clear - seen
            noise = grain[rng.integers(HEIGHT) :][:HEIGHT]
            frame = cv2.addWeighted(
                cv2.GaussianBlur(frame, (3, 3), 0.6), light[time], noise, 1, 0, dtype=cv2.CV_8U
            )
            yield Shot(frame, boxes, shares, boxes[self.target], float(shares[self.target]))


def _place(sprite: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, float]:
    """The sprite on a clear frame, and its area there."""
    x, y, width, height, roll = pose
    size = max(1, round(width)), max(1, round(height))
    sprite = cv2.resize(sprite, size, interpolation=cv2.INTER_AREA)
    matrix: np.ndarray = cv2.getRotationMatrix2D((size[0] / 2, size[1]), np.degrees(roll), 1)
    matrix[:, 2] += x - size[0] / 2, y - size[1]
    return cv2.warpAffine(sprite, matrix, (WIDTH, HEIGHT)), float(sprite[..., 3].sum()) / 255
