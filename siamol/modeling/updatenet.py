"""UpdateNet (Zhang et al. 2019), which learns how to update the template."""

import torch
from torch import Tensor, nn


class UpdateNet(nn.Module):
    """Until it is trained, it returns the first template."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = 3 * channels // 8
        last = nn.Conv2d(hidden, channels, 1)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self.update = nn.Sequential(nn.Conv2d(3 * channels, hidden, 1), nn.ReLU(), last)

    def forward(self, first: Tensor, accumulated: Tensor, current: Tensor) -> Tensor:
        return first + self.update(torch.cat([first, accumulated, current], 1))
