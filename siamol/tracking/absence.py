"""What is known about a hidden target: how the picture has moved since, and what in it is new."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..geometry import iou
from .clock import lasted
from .proposals import SAME_THING
from .scenery import Snapshot, has_moved, is_other_shore, surroundings
from .surroundings import Surroundings

_SCENERY_REACH = 0.5  # of a thing's size: what the camera's measured motion may be wrong by
_BEFORE_DETECTING = 1.0  # seconds of hiding. Most hides are over by then, and cost no detector
_LONG = 2.0  # seconds of hiding, in which a target may turn and the camera find new scenery
_TRIAL = (0.3, 0.7)  # seconds for which a candidate is watched for movement, at least and at most
_GLANCE_PERIOD = 0.15
_NEARBY = 5.0  # of the target's sizes
_SIZE_CHANGE = 2.5
_FASTEST = 1.5  # of a ship's own lengths in a second
_SIGHTINGS = 3


class LastSeen(NamedTuple):
    snapshot: Snapshot
    box: np.ndarray


class Absence:
    def __init__(self, around: Surroundings, seen: Sequence[LastSeen]) -> None:
        """`seen` holds the target's last snapshots, oldest first."""
        self._around, self._last, self._since = around, (last := seen[-1]), around.clock.now
        self.was_moving = has_moved(
            *(surroundings(view.snapshot.frame, view.box) for view in (seen[0], last))
        )
        self._alike: dict[float, np.ndarray] = {}
        self._glanced, self._glances = self._since, 0
        self._farthest = 0.0  # that the camera has moved the picture
        self._trial: tuple[float, np.ndarray] | None = None
        self._then, self._offset = around.camera.offset(np.array([last.snapshot.time, self._since]))
        self._newcomer, self._sightings = np.zeros(4), 0

    @property
    def long(self) -> bool:
        return lasted(self._around.clock.now - self._since, _LONG)

    @property
    def stirred(self) -> bool:
        """Whether the camera has moved, and may have gone with the target."""
        return self._farthest > self._last.box[2:].max().item()

    @cached_property
    def is_ship(self) -> bool:
        return bool((iou(self._around.ships_then(self._last.snapshot), self._last.box) > SAME_THING).any())

    def places(self, expected: np.ndarray) -> np.ndarray:
        """Where the target may well be: on its course, or where it was in the picture."""
        return np.array([expected[:2], self._last.box[:2]][: 1 + self.stirred])

    def look_alikes(self, frame: np.ndarray, scales: Sequence[float]) -> np.ndarray:
        """Rows of x, y and scale for things that are like the target at a glance, renewed now and then."""
        now, (snapshot, box) = self._around.clock.now, self._last
        if lasted(now - self._since, _BEFORE_DETECTING) and lasted(now - self._glanced, _GLANCE_PERIOD):
            self._glanced, scale = now, scales[self._glances % len(scales)]
            self._alike[scale] = snapshot.look_alikes(box, frame, scale, 2)
            self._glances += 1
        return np.reshape(
            [(*place, scale) for scale, places in self._alike.items() for place in places], (-1, 3)
        )

    def nearby(self, box: np.ndarray, expected: np.ndarray) -> bool:
        return bool(np.linalg.norm(self.places(expected) - box[:2], axis=1).min() < _NEARBY * box[2:].max())

    def moves(self, frame: np.ndarray, box: np.ndarray, new: bool) -> bool | None:
        """Whether a candidate moves through its surroundings. None while that is not known yet."""
        now, around = self._around.clock.now, surroundings(frame, box)
        since, before = self._trial = (now, around) if new or not self._trial else self._trial
        if lasted(now - since, _TRIAL[0]) and has_moved(before, around):
            return True
        return False if lasted(now - since, _TRIAL[1]) else None

    def camera_step(self) -> np.ndarray:
        """How far the picture has moved since the last call."""
        before, self._offset = self._offset, self._around.camera.offset(self._around.clock.now)
        self._farthest = max(self._farthest, float(np.abs(self._offset - self._then).max()))
        self._newcomer[:2] += self._offset - before
        return np.asarray(self._offset - before)

    def is_scenery(self, frame: np.ndarray, box: np.ndarray) -> bool:
        """Whether this stood here already, while the target was seen somewhere else."""
        place = self._last.snapshot.place_of(frame, box, self._offset - self._then, _SCENERY_REACH)
        return place is not None and bool(iou(place, self._last.box) < SAME_THING)

    def in_new_scenery(self, frame: np.ndarray, box: np.ndarray) -> bool:
        """Whether the last snapshot did not show this place. A cut leaves no measured motion."""
        before = surroundings(self._last.snapshot.frame, box - np.append(self._offset - self._then, (0, 0)))
        return self.stirred or is_other_shore(before, surroundings(frame, box))

    def newcomers(self, frame: np.ndarray, taken: list[np.ndarray]) -> list[np.ndarray]:
        """Detected ships that could be the target. There are none for a target that is no ship."""
        around, box = self._around, self._last.box
        if not lasted(around.clock.now - self._since, _BEFORE_DETECTING) or not self.is_ship:
            return []
        if (ships := around.ships_now(frame)) is None:
            return []
        ships = ships[np.abs(np.log(ships[:, 2:].prod(1) / box[2:].prod())) < 2 * np.log(_SIZE_CHANGE)]
        free = [ship for ship in ships if not any(iou(ship, other) > SAME_THING for other in taken)]
        found = [ship for ship in free if not self.is_scenery(frame, ship)]
        again = len(found) == 1 and np.linalg.norm(found[0][:2] - self._newcomer[:2]) < found[0][2:].max()
        self._newcomer, self._sightings = (
            found[0].copy() if found else np.zeros(4),
            self._sightings * again + 1,
        )
        return found

    def only_ship(self, frame: np.ndarray, expected: np.ndarray) -> np.ndarray | None:
        """A ship that was under way alone is the one that is now, however it has turned meanwhile."""
        if self._sightings < _SIGHTINGS or (ships := self._around.ships_now(frame)) is None:
            return None
        if ((iou(ships, expected) > 0) & (iou(ships, self._newcomer) < SAME_THING)).any():
            return None  # it may still be behind that one
        (snapshot, box), shift = self._last, self._offset - self._then
        reach = box[2:].max() * (1 + _FASTEST * (self._around.clock.now - snapshot.time))
        if np.linalg.norm(self._newcomer[:2] - shift - box[:2]) > reach:
            return None
        now = Snapshot(frame, self._around.clock.now)
        for other in self._around.ships_then(snapshot):
            similar = abs(np.log(other[2:].prod() / self._newcomer[2:].prod())) < 2 * np.log(_SIZE_CHANGE)
            under_way = now.place_of(snapshot.frame, other, -shift, _SCENERY_REACH) is None
            if similar and under_way and iou(other, box) <= SAME_THING:
                return None
        return self._newcomer
