"""The twin-branch head."""

from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling.meta_arch.retinanet import RetinaNetHead
from torch import Tensor, nn

from ..files.errors import InputError
from .hulls import HULL_OFFSETS
from .layout import per_anchor
from .sparse import towers_at


class TwinHead(nn.Module):
    """Two RetinaNet heads on the same features: two classification towers and two regression towers.

    They are initialised independently, because exact copies would get equal gradients and never part.
    """

    if TYPE_CHECKING:
        branches: Any  # of RetinaNetHeads, which have no types

    @configurable
    def __init__(
        self,
        *,
        input_shape: list[ShapeSpec],
        num_classes: int,
        num_anchors: int,
        branches: int = 2,
        tower_init: str = "normal",
        hulls: bool = False,
        **options: Any,
    ) -> None:
        """Takes the arguments of Detectron2's `RetinaNetHead`: also `conv_dims`, `norm` and `prior_prob`."""
        super().__init__()
        if branches not in (1, 2):
            raise InputError(f"BRANCHES is {branches}; expected 1 or 2")
        self.num_classes, self.num_anchors = num_classes, num_anchors
        self.branches = nn.ModuleList(
            RetinaNetHead(
                input_shape=input_shape, num_classes=num_classes, num_anchors=num_anchors, **options
            )
            for _ in range(branches)
        )
        for branch in self.branches:
            initialise_towers(branch, tower_init)
            if hulls:
                branch.hull_pred = nn.Conv2d(
                    branch.bbox_pred.in_channels, num_anchors * HULL_OFFSETS, 3, 1, 1
                )
                nn.init.normal_(branch.hull_pred.weight, std=0.01)
        self.hulls = hulls

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: list[ShapeSpec]) -> dict[str, Any]:
        own = {"branches": cfg.MODEL.TWIN.BRANCHES, "tower_init": cfg.MODEL.RETINANET.TOWER_INIT}
        return dict(RetinaNetHead.from_config(cfg, input_shape), **own, hulls=cfg.MODEL.TWIN.HULL_WEIGHT > 0)

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Logits (2, images, anchors, classes) and box offsets (2, images, anchors, 4).

        The first axis is the branch. Anchors run by level, row, column and shape, as Detectron2's do.
        """
        return self.logits(features), self.deltas(features)

    def logits(self, features: list[Tensor]) -> Tensor:
        outputs = []
        for branch in self.branches:
            # The bias is added in float32. In 16 bits it would round both branches' logits to one value,
            # and CML would leap from nothing to its full size as they came apart.
            score = branch.cls_score
            levels = [F.conv2d(branch.cls_subnet(level), score.weight, padding=1) for level in features]
            bias = score.bias
            assert bias is not None  # for TorchScript
            logits = per_anchor(levels, bias.shape[0]).float() + bias
            outputs.append(logits.reshape(logits.shape[0], -1, self.num_classes))
        return torch.stack(outputs)

    def deltas(self, features: list[Tensor]) -> Tensor:
        outputs = []
        for branch in self.branches:
            outputs.append(per_anchor([branch.bbox_pred(branch.bbox_subnet(level)) for level in features], 4))
        return torch.stack(outputs)

    def offsets(self, features: list[Tensor]) -> Tensor:
        """`deltas`, followed along the last axis by the hull's offsets if this head learns them."""
        if not self.hulls:
            return self.deltas(features)
        outputs = []
        for branch in self.branches:
            # As one convolution, which costs no more than either.
            layers = branch.bbox_pred, branch.hull_pred
            weight = torch.cat([layer.weight.unflatten(0, (-1, 4)) for layer in layers], 1).flatten(0, 1)
            bias = torch.cat([layer.bias.unflatten(0, (-1, 4)) for layer in layers], 1).flatten()
            levels = [F.conv2d(branch.bbox_subnet(level), weight, bias, padding=1) for level in features]
            outputs.append(per_anchor(levels, 4 + HULL_OFFSETS))
        return torch.stack(outputs)

    def deltas_at(self, features: list[Tensor], chosen: Tensor) -> Tensor:
        """`deltas(features)[:, chosen]`, for a mask of (images, anchors). It is fast where few are chosen."""
        towers = [nn.Sequential(*branch.bbox_subnet, branch.bbox_pred) for branch in self.branches]
        if not is_plain(towers[0]):  # a norm's statistics need the whole map
            return self.deltas(features)[:, chosen]
        chosen = chosen.reshape(-1, self.num_anchors)
        cells = chosen.any(1).nonzero()[:, 0]
        return towers_at(towers, features, cells).unflatten(2, (-1, 4))[:, chosen[cells]]


def initialise_towers(head: RetinaNetHead, how: str) -> None:
    """A "normal" start is Detectron2's own. With "kaiming", each layer keeps the size of its input."""
    if how.lower() not in ("normal", "kaiming"):
        raise InputError(f"TOWER_INIT is {how!r}; expected normal or kaiming")
    for layer in (*head.cls_subnet, *head.bbox_subnet):
        if how.lower() == "kaiming" and isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")


def is_plain(tower: nn.Sequential) -> bool:
    return all(isinstance(layer, nn.Conv2d | nn.ReLU) for layer in tower)


def choose_branch(outputs: Tensor, source: str) -> Tensor:
    """The "mean" of both branches' outputs, or the "first" or "second" alone."""
    return outputs.mean(0) if source == "mean" else outputs[0 if source == "first" else 1]
