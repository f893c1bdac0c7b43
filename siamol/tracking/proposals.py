"""From a window's score maps to boxes."""

from typing import NamedTuple

import numpy as np
from fvcore.common.config import CfgNode

from ..geometry import iou
from .matcher import Response

SAME_THING = 0.3  # the IoU above which two boxes may show one thing


class Match(NamedTuple):
    box: np.ndarray
    score: float
    in_view: float
    response: Response


def presence(response: Response, cfg: CfgNode) -> np.ndarray:
    """How sure each proposal is to be the target. No rescaling comes before it, as that hides a low peak."""
    share = min(cfg.OCCLUSION.ONLINE_SHARE, cfg.ONLINE.WEIGHT)
    return (share * response.online + (1 - share) * response.siamese).clip(0, 1)


def fuse(response: Response, cfg: CfgNode) -> np.ndarray:
    """The paper's Eq. 4."""
    online = response.online
    if cfg.ONLINE.RESCALE:
        online = (online - online.min()) / (np.ptp(online) + 1e-6)
    return cfg.ONLINE.WEIGHT * online + (1 - cfg.ONLINE.WEIGHT) * response.siamese


def best_match(response: Response, size: np.ndarray, cfg: CfgNode) -> Match:
    """The best proposal, with a preference for the window's centre and for the target's last `size`."""
    boxes, window = response.boxes, response.window
    growth = np.log(boxes[:, 2:] / size)
    change = np.exp(np.abs(growth[:, 0] + growth[:, 1]) / 2 + np.abs(growth[:, 0] - growth[:, 1]))
    phase = ((boxes[:, :2] - window.centre) * (2 * np.pi / window.side / window.scale)).clip(-np.pi, np.pi)
    cosine = (1 + np.cos(phase[:, 0])) * (1 + np.cos(phase[:, 1])) / 4
    penalty = np.exp(-cfg.SEARCH.SIZE_PENALTY * (change - 1))
    rank = (1 - cfg.SEARCH.WINDOW) * penalty * fuse(response, cfg) + cfg.SEARCH.WINDOW * cosine
    return _match(response, int(rank.argmax()), presence(response, cfg), cfg)


def peaks(response: Response, floor: float, cfg: CfgNode, limit: int = 3) -> list[Match]:
    """The separate things in a window that score above `floor`, best first: greedy NMS."""
    scores = presence(response, cfg)
    left = np.flatnonzero(scores > floor)
    found: list[Match] = []
    while len(left) and len(found) < limit:
        best = left[scores[left].argmax()]
        found.append(_match(response, best, scores, cfg))
        left = left[(iou(response.boxes[left], response.boxes[best]) < SAME_THING) & (left != best)]
    return found


def _match(response: Response, index: int, scores: np.ndarray, cfg: CfgNode) -> Match:
    """One proposal, averaged with those that agree with it."""
    box = response.boxes[index]
    if not cfg.SEARCH.VOTE:
        return Match(box, float(scores[index]), float(response.in_view[index]), response)
    near = np.flatnonzero(response.siamese >= 0.5 * response.siamese[index])
    near = near[iou(response.boxes[near], box) > 0.6]
    weights = response.siamese[near].astype(float) ** 2 + 1e-12
    weights /= weights.sum()
    in_view = float(weights @ response.in_view[near])
    return Match(weights @ response.boxes[near], float(scores[near].max()), in_view, response)
