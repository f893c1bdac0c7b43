"""The camera detector, as the tracker uses it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from twin_det.files.errors import InputError

if TYPE_CHECKING:
    from twin_det.search.network import ShipNetwork

FAINT = 0.15  # the lowest score that is any evidence


class Lookout:
    """Its weights are read when they are first needed."""

    def __init__(self, weights: Path | str, device: str | None) -> None:
        self._weights, self._device = weights, device

    @cached_property
    def network(self) -> "ShipNetwork":
        from twin_det.search.network import ShipNetwork

        network = ShipNetwork(self._weights, self._device, quantised=True, callers=1)
        if not network.looks:
            raise InputError(f"{self._weights}: these weights are for radar; the tracker needs a camera's")
        return network

    def __call__(
        self, frame: np.ndarray, regions: np.ndarray | None = None, large: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Boxes as x1, y1, x2, y2 and their scores, best first. A score of 1 is the weights' own threshold.

        With `regions`, ships up to `small` in length are looked for in those alone, and others if `large`.
        """
        from twin_det.search.looks import look

        found = look(self.network, frame, FAINT, regions, large)
        return found["box"], found["score"] / self.network.default_threshold

    def small(self, frame_size: np.ndarray) -> float:
        from twin_det.search.looks import longest_in_regions

        return longest_in_regions(self.network, frame_size)
