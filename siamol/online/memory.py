"""The classifier's training samples."""

import numpy as np
from torch import Tensor


class SampleMemory:
    """Holds at most `capacity` samples. They fade, but the first frame's keep `first_share` of the weight."""

    def __init__(self, features: Tensor, labels: Tensor, capacity: int, first_share: float) -> None:
        self.first = self.count = len(features)
        self.first_share = first_share
        capacity = max(capacity, self.first + 1)
        self._features = features.new_empty((capacity, *features.shape[1:]))
        self._labels = labels.new_empty((capacity, *labels.shape[1:]))
        self._weights = np.zeros(capacity, np.float32)
        self._features[: self.first], self._labels[: self.first] = features, labels
        self._weights[: self.first] = 1 / self.first

    def add(self, features: Tensor, label: Tensor, rate: float) -> None:
        """Store a sample with the share `rate` of the weight, in place of the lightest one if need be."""
        first, later = self._weights[: self.first], self._weights[self.first :]
        slot = self.count if self.count < len(self._weights) else self.first + int(later.argmin())
        self.count = max(self.count, slot + 1)
        self._features[slot], self._labels[slot] = features, label
        self._weights *= 1 - rate
        self._weights[slot] = rate
        share = max(first.sum() / self._weights.sum(), self.first_share)
        first[:] = share / self.first
        later *= (1 - share) / later.sum()

    def contents(self) -> tuple[Tensor, Tensor, np.ndarray]:
        """Features, labels, and weights that sum to 1."""
        return self._features[: self.count], self._labels[: self.count], self._weights[: self.count]
