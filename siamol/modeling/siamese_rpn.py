"""The Siamese region proposal network."""

from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY, Backbone, build_backbone
from torch import Tensor, nn

from ..score_grid import ScoreGrid
from .heads import HEADS, PixelHead, UpChannelHead
from .neck import Neck
from .updatenet import UpdateNet


@META_ARCH_REGISTRY.register()
class SiamRPN(nn.Module):
    """Finds a template in a crop. Boxes are centred, in crop pixels from the crop's centre.

    Templates are sampled from the features of search crops, so that updating one needs no second pass
    through the backbone.
    """

    pixel_mean: Tensor
    pixel_std: Tensor
    anchors: Tensor

    @configurable
    def __init__(
        self,
        *,
        backbone: Backbone,
        neck: Neck,
        head: PixelHead | UpChannelHead,
        anchors: Sequence[Sequence[float]],
        grid: ScoreGrid,
        pixel_mean: Sequence[float],
        pixel_std: Sequence[float],
        bgr: bool,
    ) -> None:
        super().__init__()
        self.backbone, self.neck, self.head = backbone, neck, head
        self.updatenet = UpdateNet(neck.channels)
        self.grid, self.bgr = grid, bgr
        for name, values in (("anchors", anchors), ("pixel_mean", pixel_mean), ("pixel_std", pixel_std)):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        net = cfg.MODEL.SIAMESE
        backbone = build_backbone(cfg)
        shapes = backbone.output_shape()
        neck = Neck({name: shapes[name] for name in net.IN_FEATURES}, net.STRIDE, net.NECK_CHANNELS)
        return {
            "backbone": backbone,
            "neck": neck,
            "head": HEADS[net.HEAD](
                neck.channels, net.HEAD_CHANNELS, net.TEMPLATE_CELLS, len(net.ANCHORS) or 1
            ),
            "anchors": net.ANCHORS,
            "grid": ScoreGrid.from_config(cfg),
            "pixel_mean": cfg.MODEL.PIXEL_MEAN,
            "pixel_std": cfg.MODEL.PIXEL_STD,
            "bgr": cfg.INPUT.FORMAT == "BGR",
        }

    def normalise(self, crops: Tensor) -> Tensor:
        """From (N, H, W, 3) RGB pixels to the backbone's input."""
        crops = crops.flip(3) if self.bgr else crops
        return ((crops - self.pixel_mean) / self.pixel_std).permute(0, 3, 1, 2)

    def template(self, features: Tensor, boxes: Tensor) -> Tensor:
        """The template of one box in each of the neck's maps."""
        return self.grid.template(features, boxes, torch)

    def forward(
        self, template: Tensor, features: Tensor, sizes: Tensor, shapes: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Boxes (N, anchors, H, W, 4), and the logits (N, anchors, H, W, 2) of their score and share in view.

        `sizes` (N, 2) is the target's expected size, which is the anchor unless fixed ones are configured.
        A compiled copy is handed their `shapes` too: int8 calibration would clip the sizes on the way there.
        """
        shapes = self.grid.shapes(sizes, torch) if shapes is None else shapes
        outputs = self.head(template, features, shapes)
        shifts, growths, logits = outputs.float().permute(0, 2, 3, 4, 1).split(2, 4)
        anchors = self.anchor_sizes(sizes)
        centres = self.cell_centres(outputs.shape[4]) + shifts * anchors
        return torch.cat([centres, growths.clamp(-4, 4).exp() * anchors], 4), logits

    def anchor_sizes(self, sizes: Tensor) -> Tensor:
        """Widths and heights that broadcast to (N, anchors, H, W, 2)."""
        return self.anchors[:, None, None] if self.anchors.numel() else sizes[:, None, None, None]

    def cell_centres(self, side: int) -> Tensor:
        """The x and y, (side, side, 2), of a score map's cells."""
        return self.grid.centres(side, self.anchors.device, torch)
