"""A running average of the weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from detectron2.engine import HookBase
from torch import Tensor, nn


class WeightAverage(HookBase):
    """Follows the model with an exponential average, whose memory is short at the start of training."""

    def __init__(self, model: nn.Module, decay: float) -> None:
        self.decay = decay
        self.live = {name: value for name, value in model.state_dict().items() if value.is_floating_point()}
        self.average: dict[str, Tensor] = {}

    @torch.no_grad()
    def after_step(self) -> None:
        self.average = self.average or {name: value.clone() for name, value in self.live.items()}
        step = self.trainer.iter
        rate = 1 - min(self.decay, step / (step + 20))
        for name, value in self.live.items():
            self.average[name].lerp_(value, rate)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Inside the block the model holds the average, and this hook holds the weights being trained."""
        self.swap()
        try:
            yield
        finally:
            self.swap()

    @torch.no_grad()
    def swap(self) -> None:
        for name, other in self.average.items():
            self.average[name] = self.live[name].clone()
            self.live[name].copy_(other)

    def state_dict(self) -> dict[str, Tensor]:
        return self.average

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.average = {name: value.to(self.live[name].device) for name, value in state.items()}
