"""From a pyramid's maps to Detectron2's order of anchors: by level, row, column and shape."""

import torch
from torch import Tensor


def per_anchor(levels: list[Tensor], size: int) -> Tensor:
    """Maps of shape (images, shapes × size, rows, columns) as one (images, anchors, size) tensor."""
    return torch.cat([level.permute(0, 2, 3, 1).reshape(level.shape[0], -1, size) for level in levels], dim=1)
