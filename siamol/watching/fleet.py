"""All tracks of one camera, and the one place where they start, get their ids, join and end."""

from collections.abc import Callable, Sequence
from itertools import combinations

import cv2
import numpy as np
from fvcore.common.config import CfgNode

from twin_det.runtime.boxes import area, iou, shared_area

from ..tracking.clock import Clock, lasted
from ..tracking.scenery import Snapshot
from .course import Course
from .evidence import Evidence
from .tracks import Origin, Track

TOUCHING, _PART_OF = 0.08, 0.6  # shares of a box that lie in another
_CANDIDATES = 24  # at one time
_IN_FRAME = 0.15  # the share of an undetected ship's box under which it has left
_BEHIND = 6  # how many times longer a ship is waited for behind another
_CONTINUES = 0.2  # the least fit at which a candidate is a known ship that comes out
# Seconds:
_SHOWING = 1.0  # for which a ship that is not seen still counts as in view
_WATCHED = 20.0  # within which a candidate must move. In longer, the light would change it
_MOORING = 10.0  # for which a ship lies still, in a polygon that is left out


class Fleet:
    """Boxes are x1, y1, x2, y2. `settings` is `SIAMOL.AUTO`."""

    def __init__(
        self,
        settings: CfgNode,
        clock: Clock,
        snapshot: Callable[[np.ndarray], Snapshot],
        left_out: Sequence[np.ndarray],
    ) -> None:
        self._settings, self._clock, self._snapshot, self._left_out = settings, clock, snapshot, left_out
        self.tracks: list[Track] = []
        self.named, self.frame_size = 0, np.zeros(2)

    @property
    def ships(self) -> list[Track]:
        return sorted((track for track in self.tracks if track.id), key=lambda ship: ship.id)

    def in_frame(self, box: np.ndarray) -> np.ndarray:
        return box.clip(0, np.tile(self.frame_size, 2))

    def others(self, track: Track | None) -> np.ndarray:
        """The boxes of the other ships that show. One that does not hides nothing, and may be elsewhere."""
        boxes = [
            ship.course.box for ship in self.tracks if ship.id and ship is not track and self._shows(ship)
        ]
        return np.reshape(boxes, (-1, 4))

    def start(self, frame: np.ndarray, box: np.ndarray, score: float, colours: np.ndarray) -> Track | None:
        """A candidate, unless the detection is accounted for."""
        taken = [track.course.box for track in self.tracks if not track.id or self._shows(track)]
        if len(self.tracks) - len(self.ships) >= _CANDIDATES or self._is_left_out(box):
            return None
        if (iou(np.reshape(taken, (-1, 4)), box) > 0.45).any() or self._is_part(box, None):
            return None
        nearer = (ship for ship in self.ships if ship.in_hand and ship.course.box[3] > box[3])
        host = next((ship for ship in nearer if shared_area(ship.course.box, box)), None)
        origin = Origin(self._snapshot(frame), box, self._now, host)
        self.tracks.append(Track(Course(box), colours, Evidence(score), self._now, origin, seen=self._now))
        return self.tracks[-1]

    def name(self, frame: np.ndarray) -> dict[int, np.ndarray]:
        """Give ids to the candidates with enough evidence. Returns where the new ships came in."""
        entries = {}
        for track, origin in [(track, track.origin) for track in self.tracks if track.origin]:
            if self._is_ship(track, origin, frame):
                track.origin, track.sailed = None, self._now
                if known := self._continued(track, origin):
                    self._join(known, track)
                    continue
                track.id = self.named = self.named + 1
                track.entry = entries[track.id] = origin.entry(track.course)
            elif lasted(self._now - origin.snapshot.time, _WATCHED):
                track.origin = Origin(self._snapshot(frame), self.in_frame(track.course.box), origin.time)
        return entries

    def end(self) -> dict[int, np.ndarray]:
        """Drop what has gone. Returns where ships have left the picture unseen, by their courses."""
        for older, younger in combinations(self.ships, 2):
            if younger in self.tracks and older in self.tracks and younger.doubles(older):
                self._join(older, younger)
        exits = {}
        for track in [track for track in self.tracks if self._has_gone(track)]:
            recently = not lasted(self._now - track.seen, self._settings.PATIENCE * _BEHIND)
            reckoned = track.established and track.sailed == track.detected and recently
            if track.id and reckoned and self._has_left(track):
                exits[track.id] = self.in_frame(track.course.box)
            self.tracks.remove(track)
        return exits

    @property
    def _now(self) -> float:
        return self._clock.now

    def _shows(self, track: Track) -> bool:
        return track.in_hand or not lasted(self._now - track.seen, _SHOWING)

    def _is_part(self, box: np.ndarray, track: Track | None) -> bool:
        """Whether it is a piece of a known ship, or known ships together. A boat in front lies lower."""
        others = self.others(track)
        common, in_front = shared_area(others, box), box[3] - others[:, 3] > 0.25 * (box[3] - box[1])
        return bool(common[~in_front].sum() > _PART_OF * area(box))

    def _is_ship(self, track: Track, origin: Origin, frame: np.ndarray) -> bool:
        box = self.in_frame(track.course.box)
        if track.detected < self._now or not track.evidence.enough(True, 0):
            return False
        if self._is_part(box, track) or self._is_left_out(box):
            return False
        return track.evidence.enough(origin.left_behind(frame, box), self._settings.STILL_SCORE)

    def _continued(self, track: Track, origin: Origin) -> Track | None:
        """The ship that went behind something, wholly or with its bow, and now comes out as `track`."""
        hidden = [
            ship
            for ship in self.ships
            if (ship.detected < origin.time and ship.evidence.misses)
            or (ship.partial and ship.covered <= TOUCHING)
        ]
        best = max(hidden, key=track.continues, default=None)
        return best if best and track.continues(best) > _CONTINUES else None

    def _join(self, known: Track, twin: Track) -> None:
        known.absorb(twin)
        self.tracks.remove(twin)

    def _has_left(self, track: Track) -> bool:
        box = track.course.box
        return bool(track.detected < self._now and area(self.in_frame(box)) < _IN_FRAME * area(box))

    def _has_gone(self, track: Track) -> bool:
        if not track.id:
            return track.evidence.spent
        moored = self._is_left_out(track.course.box) and lasted(self._now - track.sailed, _MOORING)
        patience = self._settings.PATIENCE * (_BEHIND if track.covered > TOUCHING else 1)
        return self._has_left(track) or moored or lasted(self._now - track.seen, patience)

    def _is_left_out(self, box: np.ndarray) -> bool:
        keel = float(box[0] + box[2]) / 2, float(box[3])
        return any(cv2.pointPolygonTest(polygon, keel, False) >= 0 for polygon in self._left_out)
