"""One ship, or one candidate for a ship. Boxes here are x1, y1, x2, y2."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twin_det.runtime.boxes import area, shared_area

from ..tracking.scenery import Snapshot, has_moved, surroundings
from ..tracking.states import Estimate, State
from .course import Course
from .evidence import Evidence

_ESTABLISHED, _WITHIN = 10, 0.6  # sightings, and the share of the smaller of two boxes on one ship
_EXACT = 0.08  # of a box: how near a thing must lie to where it was


@dataclass(eq=False)
class Origin:
    """Where a candidate was first seen, by which it is known to have moved."""

    snapshot: Snapshot
    box: np.ndarray
    shift: np.ndarray = field(default_factory=lambda: np.zeros(2))  # of the picture, since

    def left_behind(self, frame: np.ndarray, box: np.ndarray) -> bool:
        """Whether it has moved through the scenery, also if the camera has gone with it."""
        move, least = (box - self.box).reshape(2, 2).mean(0), 0.1 * np.sqrt(np.prod(box[2:] - box[:2])) + 2
        if np.linalg.norm(move - self.shift) < least:
            return False
        now, then = from_corners(box), self.snapshot
        if then.place_of(frame, now, self.shift, _EXACT) is not None:
            return False
        # Flowing water can pass for a moving camera. A house is then where it was, among the same things.
        in_place = then.place_of(frame, now, np.zeros(2), _EXACT) is not None
        return not in_place or has_moved(surroundings(then.frame, now), surroundings(frame, now))


@dataclass(eq=False)
class Track:
    course: Course
    colours: np.ndarray
    evidence: Evidence
    detected: float  # when it last was
    origin: Origin | None = None  # until it has an id
    id: int = 0
    carrier: int | None = None  # SiamOL's number for it
    carried: Estimate | None = None  # what SiamOL says of it in this frame
    seen: float = -np.inf  # when it was last detected, or followed on its way
    sailed: float = -np.inf  # when it was last under way
    score: float = 0.0  # the detector's, at the last look
    covered: float = 0.0  # the share of it that nearer ships hide
    crowded: bool = False  # whether it touches another ship

    @property
    def carried_box(self) -> np.ndarray | None:
        """Where SiamOL sees it, if nothing is near that it could be taken for."""
        if not self.carried or self.carried.state is not State.VISIBLE or self.crowded:
            return None
        x, y, w, h = self.carried.box
        return np.array([x, y, x + w, y + h])

    @property
    def established(self) -> bool:
        """Before that, it may be a ship's bow that goes on under another id."""
        return self.evidence.sightings >= _ESTABLISHED

    def doubles(self, other: "Track") -> bool:
        """Whether it is young, has lost its detections, and was only a second box on the other's ship."""
        own, its = self.course, other.course
        if other.detected <= self.detected or self.established:
            return False
        speeds = np.linalg.norm([own.velocity - its.velocity, own.velocity, its.velocity], axis=1)
        together = speeds[0] < 0.5 * speeds[1:].max() or not (own.under_way or its.under_way)
        return bool(together and shared_area(own.box, its.box) > _WITHIN * min(area(own.box), area(its.box)))

    def stored(self, now: float, since_look: float) -> dict[str, Any]:
        return {
            "id": self.id,
            "state": [*self.course.ahead(since_look).tolist(), *self.course.velocity.tolist()],
            "covariance": self.course.covariance.tolist(),
            "colours": self.colours.round(4).tolist(),
            "sightings": self.evidence.sightings,
            "unseen": now - self.seen,
            "under_way": bool(self.sailed == self.detected),
        }

    @classmethod
    def restored(cls, stored: dict[str, Any], now: float, elapsed: float) -> "Track":
        course = Course(np.array(stored["state"][:4]))
        course.state, course.covariance = np.array(stored["state"]), np.array(stored["covariance"])
        course.advance(elapsed, np.zeros(2))
        seen = now - elapsed - stored["unseen"]
        track = cls(
            course,
            np.array(stored["colours"]),
            Evidence(1.0, sightings=stored["sightings"]),
            seen,
            id=stored["id"],
        )
        track.seen, track.sailed = seen, seen if stored["under_way"] else now
        return track


def to_corners(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)


def from_corners(box: np.ndarray) -> np.ndarray:
    return np.append((box[:2] + box[2:]) / 2, box[2:] - box[:2])


def corner_box(box: np.ndarray) -> tuple[float, float, float, float]:
    x1, y1, x2, y2 = box.tolist()
    return x1, y1, x2 - x1, y2 - y1
