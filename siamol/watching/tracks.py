"""One ship, or one candidate for a ship. Boxes here are x1, y1, x2, y2."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from twin_det.runtime.boxes import area, shared_area

from ..geometry import from_corners
from ..tracking.scenery import Snapshot, has_moved, is_ashore, surroundings
from ..tracking.states import Estimate, State
from .course import Course
from .evidence import Evidence
from .matching import likeness

_ESTABLISHED, _WITHIN = 10, 0.6  # sightings, and the share of the smaller of two boxes on one ship
_TRIAL = 4  # looks
_LEFT_OUT = 1.5  # seconds for which one of two tracks on one ship has had no detection
_EXACT = 0.08  # of a box: how near a thing must lie to where it was


@dataclass(eq=False)
class Origin:
    """Where a candidate was first seen, by which it is known to have moved."""

    snapshot: Snapshot
    box: np.ndarray
    time: float
    host: "Track | None" = None  # the nearer ship that it touched
    shift: np.ndarray = field(default_factory=lambda: np.zeros(2))  # of the picture, since
    ashore: bool = False  # whether it has gone far through the picture, and its surroundings with it
    votes: int = 0  # looks at which its surroundings had changed, less those that found it in place

    def entry(self, course: Course) -> np.ndarray:
        """Its box where it came into the picture: with its host, if it sails the same way."""
        box, host = self.box + np.tile(self.shift, 2), self.host
        if host and host.entry is not None and host.course.under_way:
            box[::2] += (host.entry - box)[::2].mean() * (host.course.velocity @ course.velocity > 0)
        return box

    def left_behind(self, frame: np.ndarray, box: np.ndarray) -> bool:
        """Whether it has moved through the scenery, also if the camera has gone with it."""
        move, least = (box - self.box).reshape(2, 2).mean(0), 0.1 * np.sqrt(np.prod(box[2:] - box[:2])) + 2
        if self.ashore or np.linalg.norm(move - self.shift) < least:
            return False
        now, then = from_corners(box), self.snapshot
        if then.place_of(frame, now, self.shift, _EXACT) is not None:
            return False
        # Water can pass for a moving camera, or hide one. A house is among the same things all the same.
        around = surroundings(frame, now)
        if np.linalg.norm(move) < least or then.place_of(frame, now, np.zeros(2), _EXACT) is not None:
            self.votes += 1 if has_moved(surroundings(then.frame, now), around) else -1
        elif is_ashore(surroundings(then.frame, np.append(from_corners(self.box)[:2], now[2:])), around):
            self.ashore = bool((np.abs(move) > now[2:] / 3).any())
            return False
        else:
            self.votes += 1
        return self.votes > 0


@dataclass(eq=False)
class Track:
    course: Course
    colours: np.ndarray
    evidence: Evidence
    detected: float  # when it last was
    origin: Origin | None = None  # until it has an id
    id: int = 0
    entry: np.ndarray | None = None  # its box where it came into the picture
    carrier: int | None = None  # SiamOL's number for it
    carried: Estimate | None = None  # what SiamOL says of it in this frame
    seen: float = -np.inf  # when it was last detected, or followed on its way
    sailed: float = -np.inf  # when it was last under way
    score: float = 0.0  # the detector's, at the last look
    covered: float = 0.0  # the share of it that nearer ships hide
    in_hand: bool = True  # whether it was detected or followed, when it was last looked for
    drift: np.ndarray = field(default_factory=lambda: np.zeros(2))  # of `carried`, in pixels a second
    partial: bool = False  # whether its last detection showed only a part of its length
    crowded: bool = False  # whether it touches another ship
    surprising: bool = False  # whether its last detection lay far from where its course led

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

    @property
    def in_question(self) -> bool:
        """Whether it is a new candidate, or a ship that SiamOL alone cannot be trusted with."""
        if not self.id:
            return self.evidence.looks < _TRIAL
        return self.surprising or (self.carried_box is None and (self.course.under_way or not self.crowded))

    def doubles(self, other: "Track") -> bool:
        """Whether the two lie on one ship, which gives only one of them a detection."""
        own, its = self.course, other.course
        if abs(other.detected - self.detected) < _LEFT_OUT:
            return False
        level = abs(own.box[3] - its.box[3]) < 0.15 * min(own.size[1], its.size[1]) or not self.established
        within = shared_area(own.box, its.box) > _WITHIN * min(area(own.box), area(its.box))
        return bool(level and within and self._resembles(other) > 0.65)

    def continues(self, known: "Track") -> float:
        """How well it fits a ship that is wholly or partly hidden, as that ship coming out."""
        own, its = self.course, known.course
        gap = max(own.box[0] - its.box[2], its.box[0] - own.box[2], 0)
        away = np.array([gap, np.abs(own.box - its.box)[1::2].min()])
        near = np.exp(-((away / (its.doubt + (0.3, 0.1) * np.maximum(own.size, its.size))) ** 2).sum() / 4)
        return float(near) * self._resembles(known)

    def absorb(self, twin: "Track") -> None:
        """Take in a track that has proved to be of the same ship."""
        if twin.detected == self.detected:
            self.course.reach(twin.course.box)
        elif twin.detected > self.detected:
            self.course, self.detected, self.seen, self.sailed = (
                twin.course,
                twin.detected,
                twin.seen,
                twin.sailed,
            )
            self.evidence.misses = 0
            self.score, self.covered, self.partial, self.in_hand = (
                twin.score,
                twin.covered,
                twin.partial,
                True,
            )

    def _resembles(self, other: "Track") -> float:
        """From 1 for the same velocity and colours, down to 0."""
        own, its = self.course, other.course
        speeds = np.linalg.norm([own.velocity - its.velocity, own.velocity, its.velocity], axis=1)
        apart = speeds[0] / (0.6 * speeds[1:].max()) if own.under_way or its.under_way else 0
        return float(np.exp(-(apart**2)) * likeness(other.colours, self.colours))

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
        track.in_hand = False
        track.seen, track.sailed = seen, seen if stored["under_way"] else now
        return track
