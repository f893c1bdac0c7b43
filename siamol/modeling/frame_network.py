"""The part of tracking that is the same for all targets, as one network that can be compiled."""

import torch
from detectron2.config import CfgNode
from torch import Tensor, nn
from torch.nn import functional as F

from twin_det.files.errors import blame
from twin_det.runtime.compiled import Arrays

from ..score_grid import ONLINE_STRIDE
from .siamese_rpn import SiamRPN


class FrameNetwork(nn.Module):
    """From crops, templates and expected sizes to proposals, template features and classifier features.

    A proposal is a box, its score and its share in view. The template features have their channels
    first, and all else has them last.
    """

    def __init__(self, network: SiamRPN, cfg: CfgNode) -> None:
        super().__init__()
        self.network, self.side = network, cfg.SIAMOL.SEARCH.SIZE
        shapes = network.backbone.output_shape()
        with blame("MODEL.SIAMESE.ONLINE_FEATURES", f"the backbone has only {list(shapes)}", KeyError):
            self.strides = {name: shapes[name].stride for name in cfg.MODEL.SIAMESE.ONLINE_FEATURES}

    def blank_inputs(self) -> Arrays:
        return self.network.grid.blank_inputs(self.side, self.network.neck.channels)

    def forward(self, crops: Tensor, templates: Tensor, sizes: Tensor, shapes: Tensor) -> tuple[Tensor, ...]:
        levels = self.network.backbone(self.network.normalise(crops.float()))
        features = self.network.neck(levels)
        boxes, logits = self.network(templates.permute(0, 3, 1, 2), features, sizes, shapes)
        proposals = torch.cat([boxes, logits.sigmoid()], 4)
        online = [_unit_power(_restride(levels[name], stride)) for name, stride in self.strides.items()]
        return proposals, features, torch.cat(online, 3)


def _restride(level: Tensor, stride: int) -> Tensor:
    if stride > ONLINE_STRIDE:
        return F.interpolate(level, scale_factor=stride // ONLINE_STRIDE, mode="bilinear")
    return F.avg_pool2d(level, ONLINE_STRIDE // stride) if stride < ONLINE_STRIDE else level


def _unit_power(level: Tensor) -> Tensor:
    level = level.permute(0, 2, 3, 1).float()
    return level * ((level * level).mean((1, 2, 3), keepdim=True) + 1e-6).rsqrt()
