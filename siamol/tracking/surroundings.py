"""What all the targets of one video share: its clock, its camera, earlier frames and the detector."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ..geometry import from_corners
from .camera import Camera
from .clock import Clock, lasted
from .lookout import Lookout
from .scenery import Snapshot

_SNAPSHOT_PERIOD, _DETECTOR_PERIOD = 1.0, 0.3  # seconds
_LIKELY = 0.8  # times the detector's threshold


class Surroundings:
    def __init__(self, lookout: Lookout | None) -> None:
        self.clock, self.camera, self.lookout = Clock(), Camera(), lookout
        self._snapshot: Snapshot | None = None
        self._detected = -np.inf
        self._ships: WeakKeyDictionary[Snapshot, np.ndarray] = WeakKeyDictionary()
        self._latest: np.ndarray | None = None

    def see(self, frame: np.ndarray, ships: Sequence[np.ndarray]) -> None:
        self.camera.see(frame, self.clock.now, ships)
        self._latest = None

    def snapshot(self, frame: np.ndarray) -> Snapshot:
        """A copy of this frame, which all who ask for it share."""
        if not self._snapshot or self._snapshot.time < self.clock.now:
            self._snapshot = Snapshot(frame.copy(), self.clock.now)
        return self._snapshot

    @property
    def snapshot_is_due(self) -> bool:
        age = self.clock.now - self._snapshot.time if self._snapshot else 0
        return not age or lasted(age, _SNAPSHOT_PERIOD)

    def ships_now(self, frame: np.ndarray) -> np.ndarray | None:
        """The detector's boxes, on the frames for which it is due."""
        if self.lookout and lasted(self.clock.now - self._detected, _DETECTOR_PERIOD):
            self._detected, self._latest = self.clock.now, _ships(self.lookout, frame)
        return self._latest

    def ships_then(self, snapshot: Snapshot) -> np.ndarray:
        if self.lookout and snapshot not in self._ships:
            self._ships[snapshot] = _ships(self.lookout, snapshot.frame)
        return self._ships.get(snapshot, np.empty((0, 4)))


def _ships(lookout: Lookout, frame: np.ndarray) -> np.ndarray:
    boxes, scores = lookout(frame)
    return from_corners(boxes[scores >= _LIKELY])
