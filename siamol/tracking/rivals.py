"""Look-alikes near the target. They are followed too, so that one passing in front is not taken for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry import iou
from .clock import FRAME, LONGEST_STEP, lasted
from .matcher import Response
from .motion import Motion
from .proposals import SAME_THING, Match

TOUCHING, _MOSTLY = 0.1, 0.5  # IoU
_MOTION_FRAMES = 12
_SIGHTINGS = 3  # in frames of 1/25 s, before a rival is believed


@dataclass(eq=False)
class _Rival:
    motion: Motion
    size: np.ndarray
    seen: float
    sightings: int = 1
    unseen: float = 0.0  # seconds

    def box(self, time: float) -> np.ndarray:
        return np.concatenate([self.motion.predict(time), self.size])


class Rivals:
    """Forgets a rival that the frames of `patience` seconds have not shown."""

    def __init__(self, patience: float) -> None:
        self.patience, self.looked = patience, 0.0
        self.rivals: list[_Rival] = []

    def age(self, time: float) -> None:
        """Call it once for each look."""
        step, self.looked = time - self.looked, time
        for rival in self.rivals:
            rival.unseen += min(step, LONGEST_STEP)
        self.rivals = [rival for rival in self.rivals if not lasted(rival.unseen, self.patience)]

    def boxes(self, time: float) -> list[np.ndarray]:
        """Where they are expected."""
        return [rival.box(time) for rival in self.rivals if rival.sightings >= _SIGHTINGS]

    def observe(
        self,
        time: float,
        things: Sequence[Match],
        target: np.ndarray | None,
        velocity: np.ndarray,
        target_seen: bool,
    ) -> None:
        """Move rivals to the `things` that fit them. Others become rivals if the target is seen elsewhere.

        A hidden `target` is None: what shows in its place is the ship in front.
        """
        for thing in things:
            fit = 0.0 if target is None else float(iou(thing.box, target))
            overlaps = [float(iou(thing.box, rival.box(time))) for rival in self.rivals]
            if max(overlaps, default=0) > max(fit, SAME_THING):
                rival = self.rivals[int(np.argmax(overlaps))]
                drift = np.linalg.norm(rival.motion.velocity - velocity)
                if fit > SAME_THING and drift < 0.4 * np.linalg.norm(velocity):
                    self.rivals.remove(rival)  # it is the target itself
                elif rival.seen < time:
                    rival.motion.record(time, thing.box)
                    rival.size, rival.seen = (rival.size + thing.box[2:]) / 2, time
                    rival.sightings, rival.unseen = rival.sightings + max(round(rival.unseen / FRAME), 1), 0.0
            elif target_seen and fit < TOUCHING:
                self.rivals.append(_Rival(Motion(time, thing.box[:2], _MOTION_FRAMES), thing.box[2:], time))


def without(response: Response, taken: Sequence[np.ndarray], expected: np.ndarray, in_view: bool) -> Response:
    """The response with no score for proposals that fit a `taken` box better than the `expected` one.

    A hidden target has no claim to what mostly fills a taken box, which is then the ship that hides it.
    """
    if not taken:
        return response
    claims = iou(response.boxes, np.array(taken)[:, None]).max(0)
    free = claims <= iou(response.boxes, expected).clip(SAME_THING, 1 if in_view else _MOSTLY)
    return replace(response, siamese=response.siamese * free, online=response.online * free)
