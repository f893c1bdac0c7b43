"""OTB's success and precision, and how well a tracker knows when its target is hidden."""

from dataclasses import dataclass

import numpy as np

from ..geometry import centred, iou

OVERLAPS = np.linspace(0, 1, 21)
DISTANCES = np.arange(51)
PRECISION_PIXELS = 20
RECOVERY_FRAMES = 25


@dataclass(frozen=True)
class Scores:
    """One sequence's curves and counts. Each count is a pair: the right ones, and all."""

    success_curve: np.ndarray  # the share of frames with an IoU above each of OVERLAPS
    precision_curve: np.ndarray  # the share with a centre error of at most each of DISTANCES
    hidden: np.ndarray  # hidden frames that were not called visible
    visible: np.ndarray  # frames with the target in view that were called visible
    recovered: np.ndarray  # hides after which the tracker was back on the target in time

    @property
    def success(self) -> float:
        return float(self.success_curve.mean())

    @property
    def precision(self) -> float:
        return float(self.precision_curve[PRECISION_PIXELS])


def score(boxes: np.ndarray, truth: np.ndarray, called_visible: np.ndarray | None = None) -> Scores:
    """Compare corner boxes. Frames where `truth` is NaN stay out of the curves, and a NaN box is a miss.

    A tracker without states calls every frame visible. The first frame is given, so it counts as right.
    """
    boxes, truth = centred(np.concatenate([truth[:1], boxes[1:]])), centred(truth)
    present = ~np.isnan(truth[:, 0])
    called = np.ones(len(truth), bool) if called_visible is None else called_visible
    overlaps, errors = iou(boxes, truth), np.linalg.norm(boxes[:, :2] - truth[:, :2], axis=1)
    returns = np.flatnonzero(present[1:] & ~present[:-1]) + 1
    on_target = (overlaps > 0.5) & called
    recovered = [on_target[start : start + RECOVERY_FRAMES].any() for start in returns]
    return Scores(
        (overlaps[present, None] > OVERLAPS).mean(0),
        (errors[present, None] <= DISTANCES).mean(0),
        *(
            np.array([np.sum(right), len(right)], int)
            for right in (~called[~present], called[present], recovered)
        ),
    )


def average(scores: list[Scores]) -> Scores:
    """Curves are averaged over sequences, and counts are summed."""
    return Scores(
        np.mean([s.success_curve for s in scores], 0),
        np.mean([s.precision_curve for s in scores], 0),
        np.sum([s.hidden for s in scores], 0),
        np.sum([s.visible for s in scores], 0),
        np.sum([s.recovered for s in scores], 0),
    )
