"""Prime sample attention (Cao et al. 2020) on the twin head: only the weights of positives differ."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from detectron2.structures import Boxes
from detectron2.structures.boxes import matched_pairwise_iou
from torch import Tensor

from .assignment import Targets
from .retinanet import TwinRetinaNet


@META_ARCH_REGISTRY.register()
class TwinPISA(TwinRetinaNet):
    """Each branch weights the positives by its own predictions."""

    @configurable
    def __init__(
        self, *, isr: tuple[float, float] = (2, 0), carl: tuple[float, float] = (1, 0.2), **twin: Any
    ) -> None:
        """`isr` and `carl` are each a power and a bias."""
        super().__init__(**twin)
        self.isr, self.carl = isr, carl

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        pisa = cfg.MODEL.PISA
        weighting = {"isr": (pisa.ISR_POWER, pisa.ISR_BIAS), "carl": (pisa.CARL_POWER, pisa.CARL_BIAS)}
        return super().from_config(cfg) | weighting

    def _branch_losses(self, logits: Tensor, deltas: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        scores, boxes = super()._branch_losses(logits, deltas, targets)
        if not len(boxes):
            return scores, boxes
        classes = targets.scores[targets.positive].argmax(1)
        with torch.no_grad():
            predicted = Boxes(self.box2box_transform.apply_deltas(deltas, targets.anchors))
            objects = torch.column_stack([targets.images, targets.boxes]).unique(dim=0, return_inverse=True)[
                1
            ]
            rank = importance(matched_pairwise_iou(predicted, Boxes(targets.boxes)), objects, classes)
            isr, positives = _shaped(rank, *self.isr), scores[targets.positive]
            weights = torch.ones_like(scores)
            weights[targets.positive] = isr * positives.sum() / (isr * positives).sum().clamp(min=1e-12)
        carl = _shaped(logits[targets.positive].gather(1, classes[:, None])[:, 0].sigmoid(), *self.carl)
        return scores * weights, boxes * (1 + carl / carl.mean())


def importance(iou: Tensor, objects: Tensor, classes: Tensor) -> Tensor:
    """1 for a class's best positive, then falling: every object's best by IoU, then every second best..."""
    most = classes.bincount().max()
    return 1 - _rank_within(iou - 2 * _rank_within(iou, objects), classes) / most


def _rank_within(values: Tensor, groups: Tensor) -> Tensor:
    """0 for the largest value of each group."""
    order = values.argsort(descending=True, stable=True)
    sorted_groups, regrouped = groups[order].sort(stable=True)
    places = torch.arange(len(order), device=order.device) - torch.searchsorted(sorted_groups, sorted_groups)
    return torch.empty_like(order).scatter_(0, order[regrouped], places)


def _shaped(values: Tensor, power: float, bias: float) -> Tensor:
    return (bias + (1 - bias) * values) ** power
