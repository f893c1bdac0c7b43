"""Searching the whole frame for a hidden target, a few windows at a time."""

from collections.abc import Callable

import numpy as np
from fvcore.common.config import CfgNode

from ..geometry import iou
from .matcher import Matcher, Response
from .proposals import Match, peaks
from .rivals import SAME_THING

_IN_VIEW = 0.52  # the least share of a candidate


class Sweep:
    """Covers the frame with overlapping windows for each of several target sizes.

    Windows near the expected place, and those for the target's last size, come round more often.
    """

    def __init__(
        self, size: np.ndarray, reach: np.ndarray, frame_size: np.ndarray, scales: list[float]
    ) -> None:
        places = []
        for scale in scales:
            step = scale * np.maximum(reach - size, reach / 2)  # the target fits wholly in some window
            counts = np.ceil(frame_size / step).astype(int)
            axes = [(np.arange(n) + 0.5) * extent / n for n, extent in zip(counts, frame_size, strict=True)]
            places.append(np.stack(np.meshgrid(*axes, *(scale * size[:, None])), -1).reshape(-1, 4))
        self.boxes, self.reach = np.concatenate(places), reach
        self.urgency = 1 / (1 + 8 * np.abs(np.log(self.boxes[:, 2] / size[0])))
        self.ages = np.ones(len(self.boxes))

    def next_box(self, expected: np.ndarray) -> np.ndarray:
        """The target's box, if it were in the middle of the next window."""
        distances = np.linalg.norm((self.boxes[:, :2] - expected[:2]) / self.reach, axis=1)
        index = (self.ages * self.urgency / (1 + distances)).argmax()
        self.ages += 1
        self.ages[index] = 0
        return self.boxes[index]


class Redetector:
    """Sweeps until a window holds a candidate, and follows that for some frames before believing it."""

    def __init__(self, matcher: Matcher, cfg: CfgNode, box: np.ndarray, frame_size: np.ndarray) -> None:
        self.cfg, self.settings = cfg, cfg.REDETECTION
        window = matcher.window(box)
        self.sweep = Sweep(box[2:], window.scale * window.side, frame_size, self.settings.SCALES)
        self.candidate: np.ndarray | None = None
        self.sightings = 0

    def next_boxes(self, expected: np.ndarray, count: int) -> list[np.ndarray]:
        if self.candidate is not None:
            return [self.candidate]
        return [self.sweep.next_box(expected) for _ in range(min(count, len(self.sweep.boxes)))]

    def observe(
        self, responses: list[Response], usual: float, margin: Callable[[Match], float]
    ) -> Match | None:
        """The target, once it is verified. `usual` is its score in plain view, and a hit needs a `margin`."""
        hits = [
            hit for response in responses for hit in peaks(response, self.settings.SCORE * usual, self.cfg)
        ]
        hits = [hit for hit in hits if hit.in_view >= _IN_VIEW]
        margins = [margin(hit) for hit in hits]
        if max(margins, default=-1) < 0:
            self.candidate = None
            return None
        best = hits[int(np.argmax(margins))]
        again = self.candidate is not None and iou(best.box, self.candidate) > SAME_THING
        self.candidate, self.sightings = best.box, self.sightings + 1 if again else 1
        return best if self.sightings >= self.settings.SIGHTINGS else None
