"""Box voting on tensors, so that it scripts and traces. `runtime.boxes.vote` does it without PyTorch."""

import torch
from detectron2.structures import Boxes, pairwise_iou
from torch import Tensor

from ..runtime.boxes import VOTING_SCORE


def vote(
    kept: Boxes, classes: Tensor, scores: Tensor, boxes: Tensor, overlap: float, least: float = VOTING_SCORE
) -> Boxes:
    """Each kept box as the mean of the anchors' `boxes` that overlap it, by their squared `scores`."""
    voters = scores.amax(1) >= least
    scores, boxes = scores[voters], boxes[voters]
    say = (scores.square() * (scores >= least)).t()[classes] * (pairwise_iou(kept, Boxes(boxes)) > overlap)
    total = say.sum(1, keepdim=True)
    return Boxes(torch.where(total > 0, say @ boxes / total, kept.tensor))
