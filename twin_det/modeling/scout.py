"""A network of a hundredth of the detector's cost, which learns where the detector is worth running."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_RATE = 0.01
_MISS = 6.0  # what a missed cell costs, where one that is passed in vain costs 1


class Scout(nn.Module):
    """From uint8 images (images, 1, rows, columns) to the logit that a ship reaches each 16-pixel cell."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            *_layer(1, 16, 6, 4), *_layer(16, 32, 4, 2), *_layer(32, 32), *_layer(32, 48, 4, 2)
        )
        self.coarse = nn.Sequential(*_layer(48, 48, 4, 2), *_layer(48, 48), *_layer(48, 48))
        self.head = nn.Sequential(*_layer(48, 48), nn.Conv2d(48, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        fine = self.fine(images.float() / 64 - 0.5)
        return self.head(fine + F.interpolate(self.coarse(fine), scale_factor=2))[:, 0]


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> Sequence[nn.Module]:
    return (
        nn.Conv2d(inputs, outputs, side, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def fit_scout(images: Tensor, cells: Tensor, steps: int, batch: int, half: bool = False) -> Scout:
    """`cells` holds the share, from 0 to 1, by which each cell of each square image should pass."""
    torch.manual_seed(0)
    scout = Scout().to(images.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(scout.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, steps, pct_start=0.1)
    miss = cells.new_tensor(_MISS)
    for step in range(steps):
        chosen = torch.randint(len(images), (batch,), device=images.device)
        flips = [axis for axis, bit in ((-1, 1), (-2, 2)) if step & bit]
        inputs, target = (part[chosen].flip(flips) for part in (images, cells))
        inputs, target = (inputs.mT, target.mT) if step & 4 else (inputs, target)
        with torch.autocast(images.device.type, torch.bfloat16, enabled=half):
            logits = scout(inputs.contiguous(memory_format=torch.channels_last)).float()
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(logits, target, pos_weight=miss).backward()
        optimizer.step()
        schedule.step()
    return scout.cpu().eval()
