"""The RPN's losses."""

from functools import partial

import torch
from detectron2.modeling.sampling import subsample_labels
from fvcore.nn import giou_loss
from torch import Tensor
from torch.nn import functional as F

from ..geometry import iou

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


def plain_losses(
    boxes: Tensor,
    logits: Tensor,
    centres: Tensor,
    truth: Tensor,
    visible: Tensor,
    same: Tensor,
    sizes: Tensor,
) -> dict[str, Tensor]:
    """SiamRPN's: cross-entropy and smooth L1 on 64 anchors a pair, of which at most 16 are positive.

    `sizes` are the anchors'. The rest is as for `rpn_losses`, and the share in view is learned as there.
    """
    anchors = torch.cat([part.expand_as(boxes[..., :2]) for part in (centres, sizes)], 4).flatten(1, 3)
    overlaps = torch.from_numpy(iou(anchors.cpu().numpy(), truth[:, None].cpu().numpy())).to(truth)
    overlaps *= (same & (visible > 0.5))[:, None]
    labels = torch.where(overlaps > 0.6, 1, torch.where(overlaps < 0.3, 0, -1))
    drawn = torch.zeros_like(labels, dtype=torch.bool)
    for row, pair_labels in zip(drawn, labels, strict=True):
        row[torch.cat(subsample_labels(pair_labels, 64, 0.25, 0))] = True
    positive, (scores, in_view) = drawn & (labels == 1), logits.flatten(1, 3).unbind(2)
    pair, found = positive.nonzero()[:, 0], boxes.flatten(1, 3)[positive]
    shifts = (found[:, :2] - truth[pair, :2]) / anchors[positive][:, 2:]
    errors = torch.cat([shifts, (found[:, 2:] / truth[pair, 2:]).log()], 1)
    entropy, count = partial(F.binary_cross_entropy_with_logits, reduction="sum"), max(len(pair), 1)
    return {
        "loss_score": entropy(scores[drawn], labels[drawn].float()) / drawn.sum().clamp(min=1),
        "loss_box": F.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="sum", beta=1 / 9) / count,
        "loss_view": entropy(in_view[positive], visible[pair]) / count,
    }


def _corners(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], 1)
