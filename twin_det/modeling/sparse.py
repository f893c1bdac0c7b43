"""Towers of 3×3 convolutions, computed at a few cells of a feature pyramid and nowhere else.

Only positive anchors have a box loss, and ships are rare. So this gives a training step the same gradients
as the whole maps would, for a small part of the box towers' arithmetic.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layout import per_anchor


def towers_at(towers: Sequence[nn.Sequential], features: list[Tensor], cells: Tensor) -> Tensor:
    """Each tower's output at `cells`, as (towers, cells, channels). Cells count by image, level, row, column.

    The towers are of one depth, and hold padded 3×3 convolutions and layers that act on each value alone.
    """
    neighbours = _neighbours(features)
    reads: list[Tensor] = []
    for _ in (layer for layer in towers[0] if isinstance(layer, nn.Conv2d)):
        around = neighbours[cells]
        cells = around[around >= 0].unique()
        reads.insert(0, torch.searchsorted(cells, around, right=True))  # 0 is the padding
    inputs = per_anchor(features, features[0].shape[1]).flatten(0, 1).index_select(0, cells)
    return torch.stack([_run(tower, inputs, reads) for tower in towers])


def _run(tower: nn.Sequential, values: Tensor, reads: list[Tensor]) -> Tensor:
    remaining = iter(reads)
    for layer in tower:
        if isinstance(layer, nn.Conv2d):
            patches = F.pad(values, (0, 0, 1, 0)).index_select(0, next(remaining).flatten())
            kernel = layer.weight.permute(0, 2, 3, 1).flatten(1)
            values = F.linear(patches.reshape(-1, kernel.shape[1]), kernel, layer.bias)
        else:
            values = layer(values)
    return values


def _neighbours(features: list[Tensor]) -> Tensor:
    """For each cell, the 9 cells around it, with -1 beyond its map's edge."""
    sizes = [level.shape[2] * level.shape[3] for level in features]
    numbers = torch.arange(len(features[0]) * sum(sizes), device=features[0].device).reshape(-1, sum(sizes))
    levels = [
        F.pad(part.unflatten(1, level.shape[2:]), (1, 1, 1, 1), value=-1).unfold(1, 3, 1).unfold(2, 3, 1)
        for part, level in zip(numbers.split(sizes, 1), features, strict=True)
    ]
    return torch.cat([level.flatten(1, 2) for level in levels], 1).reshape(-1, 9)
