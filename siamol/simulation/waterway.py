"""A fixed camera on a busy waterway: ships enter, meet, overtake and leave, some behind a pier."""

from collections.abc import Sequence

import cv2
import numpy as np

from .crossings import Script, concrete
from .scene import HEIGHT, HORIZON, WIDTH, Actor, Scene

_LANES = np.linspace(HORIZON + 45, HEIGHT - 75, 6)  # their waterlines


def waterway(
    ships: Sequence[np.ndarray], backdrop: np.ndarray, frames: int, rng: np.random.Generator
) -> Scene:
    """A voyage for each RGBA cut-out, starting at even times. Each has left by the last frame.

    One scene in two has a pier in the foreground.
    """
    script, voyages = Script(frames, rng), []
    longest = min(frames, 520)
    for number, (sprite, start) in enumerate(
        zip(ships, np.linspace(0, frames - longest, len(ships)), strict=True)
    ):
        line = _LANES[(number * 5 + rng.integers(2)) % len(_LANES)] + rng.uniform(-5, 5)
        width = (line - HORIZON + 40) * rng.uniform(0.6, 1.5)
        size = np.array([width, min(width * sprite.shape[0] / sprite.shape[1], width / rng.uniform(2.2, 4))])
        speed = 1 + 0.15 * script.wander(1, 40, 1)[:, 0].clip(-2, 2)
        done = (speed * (np.arange(frames) >= start)).cumsum()
        done /= done[min(int(start + longest * rng.uniform(0.5, 1)), frames - 1)]
        done = done if rng.random() < 0.5 else 1 - done
        actor = script.ship(sprite, [0, 0], [line], size)
        actor.path[:, 0] = -0.7 * width + done * (WIDTH + 1.4 * width)
        voyages.append((line, Actor(sprite if done[0] < 0.5 else cv2.flip(sprite, 1), actor.path)))
    actors = [actor for _, actor in sorted(voyages, key=lambda voyage: voyage[0])]
    if rng.random() < 0.5:
        x = WIDTH / 2 + rng.choice([-1, 1]) * rng.uniform(110, 170)
        actors.append(script.still(concrete(rng), x, HEIGHT, (rng.uniform(40, 110), HEIGHT)))
    return Scene(backdrop, actors, 0, script.wander(0.3, 1, 2))
