"""The twin-branch head."""

from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling.meta_arch.retinanet import RetinaNetHead
from torch import Tensor, nn

from ..files.errors import InputError


class TwinHead(nn.Module):
    """Two RetinaNet heads on the same features: two classification towers and two regression towers.

    They are initialised independently, because exact copies would get equal gradients and never part.
    """

    @configurable
    def __init__(
        self,
        *,
        input_shape: list[ShapeSpec],
        num_classes: int,
        num_anchors: int,
        branches: int = 2,
        **options: Any,
    ) -> None:
        """Takes the arguments of Detectron2's `RetinaNetHead`: also `conv_dims`, `norm` and `prior_prob`."""
        super().__init__()
        if branches not in (1, 2):
            raise InputError(f"BRANCHES is {branches}; expected 1 or 2")
        self.num_classes = num_classes
        self.branches = nn.ModuleList(
            RetinaNetHead(
                input_shape=input_shape, num_classes=num_classes, num_anchors=num_anchors, **options
            )
            for _ in range(branches)
        )

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: list[ShapeSpec]) -> dict[str, Any]:
        return dict(RetinaNetHead.from_config(cfg, input_shape), branches=cfg.MODEL.TWIN.BRANCHES)

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Logits (2, images, anchors, classes) and box offsets (2, images, anchors, 4).

        The first axis is the branch. Anchors run by level, row, column and shape, as Detectron2's do.
        """
        logits, deltas = zip(*(branch(features) for branch in self.branches), strict=True)
        return (
            torch.stack([per_anchor(levels, self.num_classes) for levels in logits]),
            torch.stack([per_anchor(levels, 4) for levels in deltas]),
        )


def per_anchor(levels: Sequence[Tensor], size: int) -> Tensor:
    """Maps of shape (images, shapes × size, rows, columns) as one (images, anchors, size) tensor."""
    return torch.cat([level.permute(0, 2, 3, 1).reshape(level.shape[0], -1, size) for level in levels], dim=1)


def choose_branch(outputs: Tensor, source: str) -> Tensor:
    """The "mean" of both branches' outputs, or the "first" or "second" alone."""
    return outputs.mean(0) if source == "mean" else outputs[("first", "second").index(source)]
