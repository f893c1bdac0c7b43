"""Where the networks' cells lie in a crop. Training passes `torch` as `xp`, and tracking leaves it NumPy."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from fvcore.common.config import CfgNode

from .geometry import Zoom

ONLINE_STRIDE = 16  # crop pixels between the online classifier's cells
_MARGIN = 1.15  # a fitted template's extent over its box's

Array = Any  # of `xp`


@dataclass(frozen=True)
class ScoreGrid:
    """Boxes are centred, in crop pixels from the crop's centre."""

    stride: int
    template_side: int  # in cells
    fitted: bool  # whether a template's cells divide its box, or keep the stride
    zoom: Zoom

    @classmethod
    def from_config(cls, cfg: CfgNode) -> "ScoreGrid":
        net = cfg.MODEL.SIAMESE
        zoom = Zoom(net.TEMPLATE_SIZE, net.CONTEXT, net.STRETCH)
        return cls(net.STRIDE, net.TEMPLATE_CELLS, net.HEAD == "PixelHead", zoom)

    def centres(self, side: int, device: object = None, xp: ModuleType = np) -> Array:
        """The x and y, (side, side, 2), of a score map's cells."""
        offsets = self.stride * _offsets(side, device, xp)
        return xp.stack(xp.meshgrid(offsets, offsets, indexing="xy"), 2)

    def shapes(self, sizes: Array, xp: ModuleType = np) -> Array:
        """Sizes as the head takes them: logarithms that are 0 for a square target."""
        return 4 * xp.log(sizes * (2 / self.zoom.template_size))

    def template(self, features: Array, boxes: Array, xp: ModuleType = np) -> Array:
        """The template of one box in each of the (N, C, H, W) maps."""
        side, (count, channels, _, width) = self.template_side, features.shape
        steps = boxes[:, 2:] * (_MARGIN / side / self.stride) if self.fitted else xp.ones_like(boxes[:, 2:])
        wanted = boxes[:, :2, None] / self.stride + steps[..., None] * _offsets(side, boxes.device, xp)
        distances = abs(wanted[..., None] - _offsets(width, boxes.device, xp))
        weights = (1 - distances / steps[..., None, None].clip(1)).clip(0)
        weights = weights / weights.sum(3)[..., None].clip(1)
        rows = weights[:, 1] @ xp.moveaxis(features, 1, 3).reshape(count, -1, width * channels)
        return xp.moveaxis(weights[:, :1] @ rows.reshape(count, side, width, channels), 3, 1)

    def inputs(self, crop: np.ndarray, template: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, ...]:
        """The arguments of `FrameNetwork` for one crop."""
        sizes = size[None].astype(np.float32)
        return crop[None], np.ascontiguousarray(template.transpose(0, 2, 3, 1)), sizes, self.shapes(sizes)

    def blank_inputs(self, side: int, channels: int) -> tuple[np.ndarray, ...]:
        template = np.zeros((1, channels, self.template_side, self.template_side), np.float32)
        return self.inputs(np.zeros((side, side, 3), np.uint8), template, np.full(2, side / 4))


def _offsets(count: int, device: object, xp: ModuleType) -> Array:
    """How many cells each of a row's cells lies from the row's centre."""
    return xp.arange(count, dtype=xp.float32, device=device) - (count - 1) / 2
