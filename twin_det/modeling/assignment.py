"""What each anchor should learn."""

from dataclasses import dataclass

import torch
from detectron2.structures import Boxes, Instances, pairwise_iou
from torch import Tensor

_IOU_POWER = 6.0


@dataclass
class Targets:
    """A batch's targets: `scores` and `positive` for each anchor that counts, the rest for each positive."""

    scores: Tensor
    positive: Tensor
    images: Tensor
    anchors: Tensor
    boxes: Tensor
    offsets: Tensor
    weights: Tensor  # the score target: an anchor counts as much as it is meant to score


@torch.no_grad()
def assign_aligned(
    anchors: Tensor, scores: Tensor, boxes: Tensor, truth: Instances, top_k: int
) -> tuple[Tensor, Tensor, Tensor]:
    """For each anchor of one image: its class, its box and hull (NaN if unknown), and its score target.

    A ship is learned by the anchors that already predict it best (Feng et al. 2021, TOOD).
    `scores` (anchors, classes) and `boxes` (anchors, 4) are the current predictions. The background's class
    is the number of classes, and its score target is 0.
    """
    labels = torch.full((len(anchors),), scores.shape[1], device=anchors.device)
    ships = truth.gt_boxes.tensor
    hulls = truth.gt_hulls if truth.has("gt_hulls") else ships.new_full((len(ships), 3), torch.nan)
    shapes = torch.cat([ships, hulls], 1)
    matched, quality = anchors.new_zeros(len(anchors), shapes.shape[1]), torch.zeros_like(anchors[:, 0])
    if not len(truth):
        return labels, matched, quality

    # A ship narrower than the finest anchors' spacing must still cover some of their centres.
    least_reach = (anchors[:, 2] - anchors[:, 0]).min() / 4
    reach = ((ships[:, 2:] - ships[:, :2]) / 2).clamp(min=least_reach)
    offsets = Boxes(anchors).get_centers() - truth.gt_boxes.get_centers()[:, None]
    inside = (offsets.abs() < reach[:, None]).all(-1)
    near = inside.any(0).nonzero()[:, 0]
    if not len(near):
        return labels, matched, quality

    inside = inside[:, near]
    overlap = pairwise_iou(truth.gt_boxes, Boxes(boxes[near])).clamp(min=1e-3) * inside
    alignment = scores[near][:, truth.gt_classes].T.clamp(min=1e-6).sqrt() * overlap**_IOU_POWER
    best = alignment.topk(min(top_k, len(near)), dim=1).indices
    chosen = torch.zeros_like(inside).scatter_(1, best, True) & inside
    # An anchor that two ships chose goes to the one it overlaps more.
    owner = (overlap * chosen).argmax(0)
    chosen &= owner == torch.arange(len(ships), device=owner.device)[:, None]
    # Each ship's best anchor aims at the best IoU, and the others at their share of it.
    alignment = alignment * chosen
    share = alignment / alignment.amax(1, keepdim=True).clamp(min=1e-30)
    target = (share * (overlap * chosen).amax(1, keepdim=True)).amax(0)

    positive = chosen.any(0)
    where, owner = near[positive], owner[positive]
    labels[where], matched[where], quality[where] = truth.gt_classes[owner], shapes[owner], target[positive]
    return labels, matched, quality
