"""A twin head's four towers as one pass, for inference."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .head import TwinHead, is_plain
from .layout import per_anchor

# A CPU computes 16 output channels for the price of one, so this many can share a convolution for free.
_FREE_CHANNELS = 16


class FusedTwinHead(nn.Module):
    """Computes what `head` does with a quarter of the convolution calls, which small windows notice."""

    @torch.no_grad()
    def __init__(self, head: TwinHead) -> None:
        super().__init__()
        self.num_classes = head.num_classes
        towers, outputs = _towers(head), _outputs(head)
        self.sizes = [conv.out_channels for conv in outputs]
        self.layers = nn.Sequential()
        for depth, convs in enumerate(zip(*(tower[::2] for tower in towers), strict=True)):
            weight = torch.cat([conv.weight for conv in convs])
            self.layers.extend([_convolution(weight, convs, groups=len(towers) if depth else 1), nn.ReLU()])
        diagonal = torch.block_diag(*(conv.weight.flatten(1) for conv in outputs))
        self.layers.append(_convolution(diagonal.reshape(sum(self.sizes), -1, 3, 3), outputs, groups=1))

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        towers = list(zip(*(self.layers(level).split(self.sizes, 1) for level in features), strict=True))
        return (
            torch.stack([per_anchor(list(levels), self.num_classes) for levels in towers[:2]]),
            torch.stack([per_anchor(list(levels), 4) for levels in towers[2:]]),
        )


def fuse_if_faster(head: nn.Module) -> nn.Module:
    """Wide heads are bound by their arithmetic, which fusing does not reduce, and stay as they are."""
    if not isinstance(head, TwinHead) or len(head.branches) != 2:
        return head
    plain = all(map(is_plain, _towers(head)))
    narrow = sum(conv.out_channels for conv in _outputs(head)) <= _FREE_CHANNELS
    return FusedTwinHead(head) if plain and narrow else head


def _towers(head: TwinHead) -> list[nn.Sequential]:
    return [getattr(branch, name) for name in ("cls_subnet", "bbox_subnet") for branch in head.branches]


def _outputs(head: TwinHead) -> list[nn.Conv2d]:
    return [getattr(branch, name) for name in ("cls_score", "bbox_pred") for branch in head.branches]


def _convolution(weight: Tensor, parts: Sequence[nn.Module], groups: int) -> nn.Conv2d:
    conv = nn.Conv2d(weight.shape[1] * groups, len(weight), 3, padding=1, groups=groups)
    conv.load_state_dict(
        {"weight": weight, "bias": torch.cat([part.get_parameter("bias") for part in parts])}
    )
    return conv
