"""A hull's length, width and axis as an anchor's offsets, and their loss."""

import torch
from torch import Tensor

HULL_OFFSETS = 4
LARGEST_LOG = 8.0  # of a size over its anchor's
_WEIGHTS = (2.0, 0.5, 0.5, 0.5)  # the length is what users ask for, and what an image shows best


def encode_hulls(hulls: Tensor, anchors: Tensor) -> Tensor:
    """From rows of the axis as x, y and the width: both sizes' logarithms, and the doubled angle's cosine
    and sine, which are the same whichever end is the bow."""
    axis = torch.complex(hulls[:, 0], hulls[:, 1])
    sizes = torch.column_stack([axis.abs(), hulls[:, 2]]) / _side(anchors)
    return torch.column_stack([sizes.log(), torch.view_as_real(axis.sgn() ** 2)])


def decode_hulls(offsets: Tensor, anchors: Tensor) -> Tensor:
    """Length and width in pixels, then that cosine and sine. Such rows can be averaged."""
    return torch.cat([offsets[:, :2].clamp(max=LARGEST_LOG).exp() * _side(anchors), offsets[:, 2:]], 1)


def hull_loss(offsets: Tensor, target: Tensor) -> Tensor:
    """For each row."""
    return (offsets - target).abs() @ offsets.new_tensor(_WEIGHTS)


def _side(anchors: Tensor) -> Tensor:
    return anchors[:, 2:3] - anchors[:, :1]
