"""The classifier's training samples."""

import numpy as np


class SampleMemory:
    """Holds `capacity` samples along the last axis of `features` and `labels`, with `weights` that sum to 1.

    Samples fade as new ones come, but those it starts with keep `first_share` of the weight.
    """

    def __init__(self, features: np.ndarray, labels: np.ndarray, capacity: int, first_share: float) -> None:
        self.first, self.first_share = features.shape[-1], first_share
        weights, empty = np.full(self.first, 1 / self.first, np.float32), max(1, capacity - self.first)
        self.features, self.labels, self.weights = (
            np.pad(part, [(0, 0)] * (part.ndim - 1) + [(0, empty)]) for part in (features, labels, weights)
        )

    def add(self, features: np.ndarray, label: np.ndarray, rate: float) -> None:
        """Put a sample in place of the lightest one, with the share `rate` of the weight."""
        first, later = self.weights[: self.first], self.weights[self.first :]
        slot = self.first + int(later.argmin())
        self.features[..., slot], self.labels[..., slot] = features, label
        self.weights *= 1 - rate
        self.weights[slot] = rate
        share = max(first.sum() / self.weights.sum(), self.first_share)
        first[:] = share / self.first
        later *= (1 - share) / later.sum()
