"""A twin head's four towers as one pass, for inference."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from .head import TwinHead, is_plain
from .layout import per_anchor

# A CPU computes 16 output channels for the price of one, so this many can share a convolution for free.
_FREE_CHANNELS = 16


class FusedTwinHead(nn.Module):
    """The `logits` and `offsets` of `head` in a quarter of the convolution calls, which small windows notice.

    Both branches are given the mean of their hulls' offsets, which leaves the output 16 channels or fewer.
    """

    @torch.no_grad()
    def __init__(self, head: TwinHead) -> None:
        super().__init__()
        self.num_classes = head.num_classes
        towers, outputs = _towers(head), _outputs(head)
        self.sizes = [conv.out_channels for conv in outputs]
        self.layers = nn.Sequential()
        for depth, convs in enumerate(zip(*(tower[::2] for tower in towers), strict=True)):
            weight = torch.cat([conv.weight for conv in convs])
            self.layers.extend(
                [_convolution(weight, _biases(convs), groups=len(towers) if depth else 1), nn.ReLU()]
            )
        diagonal = torch.block_diag(*(conv.weight.flatten(1) for conv in outputs))
        weight, bias = diagonal.reshape(sum(self.sizes), -1, 3, 3), _biases(outputs)
        if head.hulls:
            hulls = [branch.hull_pred for branch in head.branches]
            from_boxes = torch.cat([conv.weight for conv in hulls], 1) / 2
            weight = torch.cat([weight, torch.cat([torch.zeros_like(from_boxes), from_boxes], 1)])
            bias = torch.cat([bias, (hulls[0].bias + hulls[1].bias) / 2])
            self.sizes.append(hulls[0].out_channels)
        self.layers.append(_convolution(weight, bias, groups=1))

    @torch.no_grad()
    def even_out(self, maps: Sequence[Tensor]) -> None:
        """Rescales the four towers to peak alike on those feature maps, which changes no output.

        Int8 has one scale for a whole layer, in which the class towers' values would dwarf the box towers'.
        """
        for before, after in pairwise(layer for layer in self.layers if isinstance(layer, nn.Conv2d)):
            maps = [before(values).relu_() for values in maps]
            peaks = torch.stack([values.amax((0, 2, 3)) for values in maps]).amax(0)
            scale = peaks.reshape(4, -1).amax(1).clamp(min=1e-6).repeat_interleave(len(peaks) // 4)
            before.weight /= scale[:, None, None, None]
            before.get_parameter("bias").div_(scale)
            inputs = scale.reshape(after.groups, -1).repeat_interleave(after.out_channels // after.groups, 0)
            after.weight *= inputs[..., None, None]
            maps = [values.div_(scale[:, None, None]) for values in maps]

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        towers = list(zip(*(self.layers(level).split(self.sizes, 1) for level in features), strict=True))
        first, second, *hulls = (per_anchor(list(levels), 4) for levels in towers[2:])
        return (
            torch.stack([per_anchor(list(levels), self.num_classes) for levels in towers[:2]]),
            torch.stack([torch.cat([boxes, *hulls], -1) for boxes in (first, second)]),
        )


class _WholeHead(nn.Module):
    def __init__(self, head: TwinHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        return self.head.logits(features), self.head.offsets(features)


def for_inference(head: nn.Module) -> nn.Module:
    """Wide heads are bound by their arithmetic, which fusing does not reduce, and are not fused."""
    if not isinstance(head, TwinHead):
        return head
    plain = len(head.branches) == 2 and all(map(is_plain, _towers(head)))
    narrow = sum(conv.out_channels for conv in _outputs(head)) <= _FREE_CHANNELS
    return FusedTwinHead(head) if plain and narrow else _WholeHead(head)


def _towers(head: TwinHead) -> list[nn.Sequential]:
    return [getattr(branch, name) for name in ("cls_subnet", "bbox_subnet") for branch in head.branches]


def _outputs(head: TwinHead) -> list[nn.Conv2d]:
    return [getattr(branch, name) for name in ("cls_score", "bbox_pred") for branch in head.branches]


def _biases(convs: Sequence[nn.Module]) -> Tensor:
    return torch.cat([conv.get_parameter("bias") for conv in convs])


def _convolution(weight: Tensor, bias: Tensor, groups: int) -> nn.Conv2d:
    conv = nn.Conv2d(weight.shape[1] * groups, len(weight), 3, padding=1, groups=groups)
    conv.load_state_dict({"weight": weight, "bias": bias})
    return conv
