"""The part of tracking that is the same for all targets, as one network that can be compiled."""

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor, nn
from torch.nn import functional as F

from twin_det.files.errors import blame
from twin_det.runtime.compiled import Arrays

from .siamese_rpn import SiamRPN

ONLINE_STRIDE = 16  # crop pixels between the online classifier's cells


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

    @property
    def name(self) -> str:
        """What a compiled copy is called in a weights file. It holds the settings that the copy fixes."""
        return "-".join(["frame", str(self.side), *self.strides])

    def inputs(self, crop: np.ndarray, template: Tensor, size: np.ndarray) -> Arrays:
        """The arguments of `forward` for one crop."""
        sizes = torch.tensor(size[None], dtype=torch.float32)
        parts = template.permute(0, 2, 3, 1).contiguous(), sizes, self.network.shapes(sizes)
        return crop[None], *(part.cpu().numpy() for part in parts)

    def blank_inputs(self) -> Arrays:
        template = torch.zeros(1, self.network.neck.channels, *[self.network.template_cells] * 2)
        return self.inputs(np.zeros((self.side, self.side, 3), np.uint8), template, np.full(2, self.side / 4))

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
