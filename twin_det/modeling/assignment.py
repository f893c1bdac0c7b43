"""What each anchor should learn."""

from dataclasses import dataclass

import torch
from detectron2.structures import Boxes, Instances
from detectron2.structures.boxes import matched_pairwise_iou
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
    anchors: Tensor, scores: Tensor, boxes: Tensor, truth: list[Instances], top_k: int, slack: float = 0.0
) -> tuple[Tensor, Tensor, Tensor]:
    """For each image and anchor: its class, its box and hull (NaN if unknown), and its score target.

    A ship is learned by the anchors that already predict it best (Feng et al. 2021, TOOD). `scores` (images,
    anchors, classes) and `boxes` (images, anchors, 4) are the current predictions. The background's class
    is the number of classes, and its score target is 0. Boxes are compared with `slack` pixels all round.
    """
    # The whole batch at once: a GPU would spend longer on starting each image's steps than on doing them.
    rows = torch.cat([_rows(number, objects) for number, objects in enumerate(truth)]).to(anchors.device)
    shapes, classes, images = rows[:, :-2], rows[:, -2].long(), rows[:, -1].long()
    ships = shapes[:, :4]

    # A ship narrower than the finest anchors' spacing must still cover some of their centres.
    least_reach = (anchors[:, 2] - anchors[:, 0]).min() / 4
    reach = ((ships[:, 2:] - ships[:, :2]) / 2).clamp(min=least_reach)
    offsets = Boxes(anchors).get_centers().T[:, None] - Boxes(ships).get_centers().T[..., None]
    ship, anchor = (offsets.abs() < reach.T[..., None]).all(0).nonzero().T
    margin = slack * ships.new_tensor([-1, -1, 1, 1])
    predicted = Boxes(boxes[images[ship], anchor] + margin)
    overlap = matched_pairwise_iou(Boxes(ships[ship] + margin), predicted).nan_to_num(0).clamp(min=1e-3)
    alignment = scores[images[ship], anchor, classes[ship]].clamp(min=1e-6).sqrt() * overlap**_IOU_POWER

    # Each pair is a ship and an anchor. An anchor that two ships chose goes to the one it overlaps more.
    slot = images[ship] * len(anchors) + anchor
    chosen = _best(alignment, ship, top_k)
    chosen = chosen[_best(overlap[chosen], slot[chosen], 1)]
    ship, slot, overlap, alignment = ship[chosen], slot[chosen], overlap[chosen], alignment[chosen]

    def highest(values: Tensor) -> Tensor:
        return values.new_zeros(len(ships)).scatter_reduce(0, ship, values, "amax")[ship]

    labels = torch.full(scores.shape[:2], scores.shape[2], device=anchors.device)
    matched, quality = anchors.new_zeros(*labels.shape, shapes.shape[1]), anchors.new_zeros(labels.shape)
    labels.view(-1)[slot], matched.flatten(0, 1)[slot] = classes[ship], shapes[ship]
    # Each ship's best anchor aims at the best IoU, and the others at their share of it.
    quality.view(-1)[slot] = alignment / highest(alignment) * highest(overlap)
    return labels, matched, quality


def _rows(image: int, truth: Instances) -> Tensor:
    """Each ship's box, hull, class and image."""
    ships = truth.gt_boxes.tensor
    hulls = truth.gt_hulls if truth.has("gt_hulls") else ships.new_full((len(ships), 3), torch.nan)
    return torch.column_stack([ships, hulls, truth.gt_classes, torch.full_like(truth.gt_classes, image)])


def _best(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """The places of each group's `count` highest values. Of equal ones, the first win."""
    order = values.argsort(descending=True, stable=True)
    groups, within = groups[order].sort(stable=True)
    rank = torch.arange(len(groups), device=groups.device) - torch.searchsorted(groups, groups)
    return order[within[rank < count]]
