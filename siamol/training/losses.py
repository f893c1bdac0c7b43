"""The RPN's losses."""

import torch
from fvcore.nn import giou_loss
from torch import Tensor
from torch.nn import functional as F

_RADIUS = 0.45  # of the positive cells, as a share of the target's size


def rpn_losses(
    boxes: Tensor, logits: Tensor, centres: Tensor, truth: Tensor, visible: Tensor, same: Tensor
) -> dict[str, Tensor]:
    """Near the target's centre a score learns its box's IoU, less for a hidden target; elsewhere it learns 0.

    `boxes` and `logits` are the RPN's, for cells at `centres` (H, W, 2). Each of the N pairs has a centred
    box in `truth`, the share of it that is `visible`, and whether it is the `same` object as the template.
    """
    scores, in_view = logits.unbind(4)
    offsets = (centres - truth[:, None, None, :2]) / truth[:, None, None, 2:].clamp(min=32)
    distance = offsets.norm(dim=3)[:, None].expand_as(scores)
    near = distance < _RADIUS
    pair, distance = near.nonzero()[:, 0], distance[near]
    found, wanted = _corners(boxes[near]), _corners(truth[pair])
    giou = giou_loss(found, wanted)
    error = ((found - wanted).abs() / truth[pair, 2:].repeat(1, 2)).mean(1)
    view_error = F.binary_cross_entropy_with_logits(in_view[near], visible[pair], reduction="none")
    # Boxes are learned on other objects too, a little, so that they survive a change of appearance.
    weights = ((visible / 0.3).clamp(max=1) * (0.3 + 0.7 * same))[pair] * torch.exp(-((distance / 0.3) ** 2))
    presence = (visible / 0.2).clamp(max=1) * (0.3 + 0.7 * visible) * same
    # The target falls off towards the rim, so that the peak lies on the centre.
    quality = (1 - giou.detach()).clamp(min=0) * ((_RADIUS - distance) / 0.25).clamp(max=1)
    target = torch.zeros_like(scores).masked_scatter(near, quality * presence[pair])
    focus = (scores.sigmoid() - target).abs() ** 1.5
    focal = F.binary_cross_entropy_with_logits(scores, target, reduction="none") * focus
    return {
        "loss_score": 4 * focal.sum() / max(len(pair), 1),
        "loss_box": (weights * (giou + 2 * error)).sum() / weights.sum().clamp(min=1),
        "loss_view": (view_error * same[pair]).sum() / max(len(pair), 1),
    }


def _corners(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], 1)
