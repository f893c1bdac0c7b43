"""The classifier's training samples."""

import numpy as np
from torch import Tensor
from torch.nn import functional as F


class SampleMemory:
    """Holds `capacity` samples along the last axis of `features` and `labels`, with `weights` that sum to 1.

    Samples fade as new ones come, but those it starts with keep `first_share` of the weight.
    """

    def __init__(self, features: Tensor, labels: Tensor, capacity: int, first_share: float) -> None:
        self.first, self.first_share = features.shape[-1], first_share
        empty = 0, max(1, capacity - self.first)
        self.features, self.labels = F.pad(features, empty), F.pad(labels, empty)
        self.weights = np.pad(np.full(self.first, 1 / self.first, np.float32), empty)

    def add(self, features: Tensor, label: Tensor, rate: float) -> None:
        """Put a sample in place of the lightest one, with the share `rate` of the weight."""
        first, later = self.weights[: self.first], self.weights[self.first :]
        slot = self.first + int(later.argmin())
        self.features[..., slot], self.labels[..., slot] = features, label
        self.weights *= 1 - rate
        self.weights[slot] = rate
        share = max(first.sum() / self.weights.sum(), self.first_share)
        first[:] = share / self.first
        later *= (1 - share) / later.sum()
