"""Searching the whole frame for a hidden target, a few windows at a time."""

from collections.abc import Callable

import numpy as np
from fvcore.common.config import CfgNode

from ..geometry import iou
from .matcher import Matcher, Response
from .proposals import SAME_THING, Match, peaks

_IN_VIEW = 0.52  # the least share of a candidate
_HINTS = 3
_ALIKE = 2.0  # the urgency of a look-alike's window, where the expected place has 1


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
        self.scales = np.repeat(scales, list(map(len, places)))
        self.ages = np.ones(len(self.boxes))

    def next_box(self, expected: np.ndarray, alike: np.ndarray) -> np.ndarray:
        """The target's box, if it were in the middle of the next window.

        `expected` holds rows of x, y, and `alike` rows of x, y and scale, whose windows come most often.
        """
        distances = np.linalg.norm((self.boxes[:, None, :2] - expected) / self.reach, axis=2).min(1)
        urgency, centres = self.urgency / (1 + distances), {}
        for *place, scale in alike:
            away = np.abs(self.boxes[:, :2] - place).sum(1)
            window = int(np.where(self.scales == scale, away, np.inf).argmin())
            urgency[window], centres[window] = _ALIKE, place
        index = int((self.ages * urgency).argmax())
        self.ages += 1
        self.ages[index] = 0
        return np.append(centres.get(index, self.boxes[index, :2]), self.boxes[index, 2:])


class Redetector:
    """Sweeps until a window holds a candidate, and follows that for some frames before believing it."""

    def __init__(self, matcher: Matcher, cfg: CfgNode, box: np.ndarray, frame_size: np.ndarray) -> None:
        self.cfg, self.settings = cfg, cfg.REDETECTION
        window = matcher.window(box)
        self.sweep = Sweep(box[2:], window.scale * window.side, frame_size, self.settings.SCALES)
        self.candidate: np.ndarray | None = None
        self.sightings = 0

    def next_boxes(
        self, expected: np.ndarray, alike: np.ndarray, hints: list[np.ndarray]
    ) -> list[np.ndarray]:
        """The candidate; or else the nearest of the detector's `hints`; or else the sweep's next windows."""
        if self.candidate is not None:
            return [self.candidate]
        hints = sorted(hints, key=lambda hint: float(np.linalg.norm(hint[:2] - expected[0])))[:_HINTS]
        count = min(self.settings.WINDOWS, len(self.sweep.boxes))
        return hints or [self.sweep.next_box(expected, alike) for _ in range(count)]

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
