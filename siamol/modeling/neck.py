"""Merging a backbone's outputs into one map."""

from detectron2.layers import ShapeSpec
from torch import Tensor, nn
from torch.nn import functional as F


class Neck(nn.Module):
    """Projects each level, brings it to `stride` and sums them. `channels` 0 passes one level through."""

    def __init__(self, levels: dict[str, ShapeSpec], stride: int, channels: int) -> None:
        super().__init__()
        self.anchor_level = next((name for name, level in levels.items() if level.stride == stride), "")
        if not self.anchor_level:
            raise ValueError(f"none of the backbone outputs {list(levels)} has stride {stride}")
        self.channels = channels or levels[self.anchor_level].channels
        self.projections = nn.ModuleDict()
        for name, level in levels.items() if channels else ():
            step = max(1, stride // level.stride)
            self.projections[name] = nn.Conv2d(level.channels, channels, step, step, bias=False)
        self.norm = nn.BatchNorm2d(channels) if channels else nn.Identity()

    def forward(self, levels: dict[str, Tensor]) -> Tensor:
        if not self.projections:
            return levels[self.anchor_level]
        size = levels[self.anchor_level].shape[2:]
        maps = (projection(levels[name]) for name, projection in self.projections.items())
        first, *rest = (m if m.shape[2:] == size else F.interpolate(m, size, mode="bilinear") for m in maps)
        return self.norm(sum(rest, first))
