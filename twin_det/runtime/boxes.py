"""From every anchor's score and box to one box per ship. Boxes are x1, y1, x2, y2."""

import cv2
import numpy as np

Rectangle = tuple[int, int, int, int]  # of whole pixels
VOTING_SCORE = 0.1  # the lowest that votes, whatever the threshold, so that a threshold moves no box


def suppress(boxes: np.ndarray, scores: np.ndarray, overlap: float) -> np.ndarray:
    """Non-maximum suppression: the indices of the boxes to keep, best first."""
    xywh = np.column_stack([boxes[:, :2], boxes[:, 2:4] - boxes[:, :2]]).astype(float)
    kept = cv2.dnn.NMSBoxes(xywh, scores, 0, overlap)  # type: ignore[arg-type]
    return np.asarray(kept, int).reshape(-1)


def vote(
    kept: np.ndarray, classes: np.ndarray, scores: np.ndarray, values: np.ndarray, overlap: float
) -> np.ndarray:
    """Each kept row as the mean of the anchors' rows whose IoU with it is above `overlap`, by squared score.

    `scores` is (anchors, classes). The rows of `kept` and of `values`, one per anchor, start with a box.
    A row that no anchor votes for stays as it is, and so do all if `overlap` is 0.
    """
    voted = kept.copy()
    if not overlap or not len(kept):
        return voted
    voters = np.flatnonzero(scores.max(1) >= VOTING_SCORE)
    voters = voters[np.argsort(values[voters, 0])]
    values, weights = values[voters], np.where(scores[voters] >= VOTING_SCORE, scores[voters] ** 2, 0)
    # Only a box whose left side is this near can overlap enough, which keeps a crowded tile cheap.
    reach = (kept[:, 2] - kept[:, 0]) * (1 / overlap - 1)
    starts, stops = np.searchsorted(values[:, 0], [kept[:, 0] - reach, kept[:, 0] + reach])
    for row, label, start, stop in zip(voted, classes, starts, stops, strict=True):
        near = values[start:stop]
        say = weights[start:stop, label] * (iou(near, row) > overlap)
        if say.any():
            row[:] = say @ near / say.sum()
    return voted


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    common = shared_area(a, b)
    return np.asarray(common / (area(a) + area(b) - common).clip(1e-9))


def shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(
        (np.minimum(a[..., 2:4], b[..., 2:4]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    )


def area(boxes: np.ndarray) -> np.ndarray:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))
