"""The tracker that needs no box."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from twin_det.files.errors import InputError
from twin_det.runtime.blas import one_blas_thread
from twin_det.runtime.boxes import area, iou, shared_area

from ..tracking.clock import FRAME, lasted
from ..tracking.states import Estimate, State
from ..tracking.tracker import SiamOL
from . import matching
from .course import Course
from .evidence import Evidence
from .tracks import Origin, Track, corner_box, from_corners, to_corners

# The detector takes the place of the classifier, the calibration and the search of the whole frame.
_CARRYING = {
    "SIAMOL.ONLINE.WEIGHT": 0.0,
    "SIAMOL.SEARCH.CALIBRATE": False,
    "SIAMOL.REDETECTION.SCALES": [],
    "SIAMOL.CARRY.FRAMES": 8,
}
_STARTING = 0.75  # times the detector's threshold, from which a detection is a candidate
_CANDIDATES = 24  # at one time
_TOUCHING, _HIDDEN, _PART_OF = 0.08, 0.65, 0.6  # shares of a box that lie in another
_IN_FRAME = 0.15  # the share of an undetected ship's box under which it has left
_BEHIND = 6  # how many times longer a ship is waited for behind another
_UNSUPPORTED = 2.0  # seconds for which SiamOL is believed without the detector, about a ship that lies still
_RENEWAL = 0.5  # the share of SiamOL's template that each detection replaces
_WATCHED = 20.0  # seconds within which a candidate must move. In longer, the light would change it
_MOORING = 10.0  # seconds without way on


class AutoTracker:
    """Finds ships by itself, and gives each an id from when it is sure of it until the ship has gone.

    The arguments, frames and times are `SiamOL`'s. `leave_out` holds polygons of x, y points in the picture,
    such as moorings: no track starts in one, and a ship that stops in one has gone.
    """

    def __init__(
        self,
        weights: Path | str | None = None,
        device: str | None = None,
        config: Path | str | None = None,
        settings: Sequence[object] = (),
        leave_out: Sequence[ArrayLike] = (),
    ) -> None:
        self._siamol = SiamOL(weights, device, config, [*chain(*_CARRYING.items()), *settings])
        self.cfg, self._settings = self._siamol.cfg, self._siamol.cfg.SIAMOL.AUTO
        if not (lookout := self._siamol.around.lookout):
            raise InputError(
                "SIAMOL.REDETECTION.DETECTOR is empty, but ships cannot be found without a detector"
            )
        _ = lookout.network  # bad weights are reported now
        self._lookout = lookout
        self._left_out = [np.asarray(polygon, np.float32).reshape(-1, 2) for polygon in leave_out]
        self.reset()

    def reset(self) -> None:
        """Forget all ships, and count ids from 1 again."""
        self._siamol.reset()
        self._tracks: list[Track] = []
        self._named, self._looked, self._offset = 0, -np.inf, np.zeros(2)
        # Where the ships that got their id in this frame were first seen, and where those that ended left.
        self.end_boxes: dict[int, Estimate] = {}

    def update_all(self, frame: np.ndarray, time: float | None = None) -> dict[int, Estimate]:
        """Every ship's estimate in the next frame, by id. An id that is left out has ended for good."""
        frame = self._siamol.rgb(frame)
        self._size, self.end_boxes = np.array(frame.shape[1::-1]), {}
        carried = self._siamol.update_all(frame, time)
        for track in self._tracks:
            if self._siamol.around.clock.broken:  # what SiamOL finds after a break is a guess
                self._release(track)
            track.carried = carried.get(track.carrier or 0)
        if not lasted(self._settings.PERIOD, self._now - self._looked):
            with one_blas_thread():
                self._look(frame)
        return {track.id: self._estimate(track) for track in sorted(self._ships, key=lambda track: track.id)}

    def velocity(self, ship: int) -> np.ndarray:
        """In pixels a second, without the camera's own motion."""
        return next(track.course.velocity for track in self._ships if track.id == ship)

    def memory(self) -> dict[str, Any]:
        """What `recall` needs to go on in another process, as plain values."""
        since_look = self._now - self._looked if np.isfinite(self._looked) else 0.0
        return {"named": self._named, "ships": [track.stored(self._now, since_look) for track in self._ships]}

    def recall(self, memory: dict[str, Any], elapsed: float) -> None:
        """Start again from a `memory` that is `elapsed` seconds older than the next frame."""
        self.reset()
        self._named = memory["named"]
        self._tracks = [Track.restored(ship, self._now, elapsed) for ship in memory["ships"]]

    @property
    def _now(self) -> float:
        return self._siamol.around.clock.now

    @property
    def _ships(self) -> list[Track]:
        return [track for track in self._tracks if track.id]

    def _in_frame(self, box: np.ndarray) -> np.ndarray:
        return box.clip(0, np.tile(self._size, 2))

    def _look(self, frame: np.ndarray) -> None:
        """Run the detector, and with what it finds correct, end, name and start tracks."""
        self._advance(frame)
        centred, scores = self._lookout(frame)
        boxes = to_corners(centred)
        colours = np.array([matching.colours(frame, box) for box in boxes])
        pairs = self._match(boxes, scores, colours)
        for track in self._tracks:
            if (found := pairs.get(track)) is None:
                self._missed(track)
            else:
                self._detected(track, frame, boxes[found], scores[found], colours[found])
        for track in [track for track in self._tracks if self._has_gone(track)]:
            recently = not lasted(self._now - track.seen, self._settings.PATIENCE * _BEHIND)
            reckoned = track.established and track.sailed == track.detected and recently
            if track.id and reckoned and self._has_left(track):
                self.end_boxes[track.id] = Estimate(
                    corner_box(self._in_frame(track.course.box)), 0.0, State.VISIBLE
                )
            self._release(track)
            self._tracks.remove(track)
        for track in self._tracks:
            if track.origin and self._is_ship(track, track.origin, frame):
                self._name(track, track.origin)
            elif track.origin and lasted(self._now - track.origin.snapshot.time, _WATCHED):
                track.origin = Origin(self._siamol.around.snapshot(frame), self._in_frame(track.course.box))
        for new in np.setdiff1d(np.flatnonzero(scores >= _STARTING), list(pairs.values())).tolist():
            self._start(frame, boxes[new], scores[new], colours[new])

    def _advance(self, frame: np.ndarray) -> None:
        camera, now = self._siamol.around.camera, self._now
        camera.see(frame, now, [from_corners(track.course.box) for track in self._ships], exactly=True)
        before, self._offset = self._offset, camera.offset(now)
        seconds, self._looked = now - self._looked if np.isfinite(self._looked) else 0.0, now
        for track in self._tracks:
            track.course.advance(seconds, self._offset - before)
            if track.origin:
                track.origin.shift += self._offset - before
        for track in self._tracks:
            box, others = track.course.box, self._other_boxes(track)
            shares = shared_area(others, box) / area(box)
            track.crowded = bool((shares > _TOUCHING).any())
            track.covered = float(shares[others[:, 3] > box[3]].sum())

    def _other_boxes(self, track: Track | None) -> np.ndarray:
        return np.reshape([other.course.box for other in self._ships if other is not track], (-1, 4))

    def _match(self, boxes: np.ndarray, scores: np.ndarray, colours: np.ndarray) -> dict[Track, int]:
        if not len(boxes) or not self._tracks:
            return {}
        fits = []
        for track in self._tracks:
            fit = matching.fit(track.course.box, track.course.doubt, boxes, self._size)
            if (carried := track.carried_box) is not None:
                fit = np.maximum(fit, iou(boxes, carried))
            # A faint detection is enough for a ship that is still in hand, but not to bring one back.
            in_hand = not lasted(self._now - track.seen, _UNSUPPORTED)
            weight = np.interp(scores, (0.4, 1), (0.5 if in_hand else 0, 1)) * (1 if track.id else 0.7)
            fits.append(
                fit * weight * matching.likeness(track.colours, colours) * (1 - min(track.covered, 1) / 2)
            )
        return {self._tracks[row]: column for row, column in matching.assign(np.array(fits))}

    def _detected(
        self, track: Track, frame: np.ndarray, box: np.ndarray, score: float, colours: np.ndarray
    ) -> None:
        course, others = track.course, self._other_boxes(track)
        margin = 0.01 * self._size + 0.02 * (box[2:] - box[:2])
        cut = np.append(box[:2] < margin, box[2:] > self._size - margin)
        # Where two ships meet, a side may be where the other's begins, or the other's own.
        near = others[shared_area(others, course.box) > 0]
        reach = 0.1 * course.size[0]
        hidden = [((near[:, 0] - reach < x) & (x < near[:, 2] + reach)).any() for x in course.box[::2]]
        unsure = np.array([hidden[0], False, hidden[1], False]) & (
            np.abs(box - course.box) > 2 * course.doubt[0]
        )
        course.observe(np.where(unsure, course.box, box), cut | unsure, trust=0.6 if track.crowded else 1)
        track.evidence.add(score)
        track.score = float(score * self._lookout.network.default_threshold)
        track.detected = track.seen = self._now
        track.sailed = self._now if course.under_way else track.sailed
        whole = self._in_frame(course.box)
        if not track.crowded and iou(box, whole) > 0.6:
            track.colours = np.sqrt(0.8 * track.colours**2 + 0.2 * colours**2)
        self._carry(track, frame, whole)

    def _missed(self, track: Track) -> None:
        track.evidence.add(0)
        track.score = 0.0
        carried, course = track.carried_box, track.course
        believed = self._settings.PATIENCE if course.under_way else _UNSUPPORTED
        if carried is not None and not lasted(self._now - track.detected, believed):
            course.observe(carried, np.append(carried[:2] <= 0, carried[2:] >= self._size), trust=0.7)
            track.seen = self._now
        elif track.carrier and (track.crowded or lasted(self._now - track.seen, _UNSUPPORTED)):
            self._release(track)

    def _carry(self, track: Track, frame: np.ndarray, box: np.ndarray) -> None:
        """Hand the box to SiamOL until the next look. Among other ships, its course is the safer guide."""
        if track.crowded or (box[2:] - box[:2]).min() < 1:
            return self._release(track)
        if track.carrier:
            self._siamol.correct(track.carrier, frame, corner_box(box), _RENEWAL)
        else:
            track.carrier = self._siamol.add(frame, corner_box(box))
        track.carried = Estimate(corner_box(box), track.score, State.VISIBLE)

    def _release(self, track: Track) -> None:
        if track.carrier:
            self._siamol.remove(track.carrier)
        track.carrier = track.carried = None

    def _start(self, frame: np.ndarray, box: np.ndarray, score: float, colours: np.ndarray) -> None:
        taken = np.reshape([track.course.box for track in self._tracks], (-1, 4))
        if len(self._tracks) - len(self._ships) >= _CANDIDATES or self._is_left_out(box):
            return
        if (iou(taken, box) > 0.45).any() or self._is_part(box, None):
            return
        origin = Origin(self._siamol.around.snapshot(frame), box)
        self._tracks.append(Track(Course(box), colours, Evidence(score), self._now, origin, seen=self._now))
        self._carry(self._tracks[-1], frame, box)

    def _is_part(self, box: np.ndarray, track: Track | None) -> bool:
        """Whether it is a piece of a known ship, or known ships together. A boat in front lies lower."""
        others = self._other_boxes(track)
        common, in_front = shared_area(others, box), box[3] - others[:, 3] > 0.25 * (box[3] - box[1])
        return bool(common[~in_front].sum() > _PART_OF * area(box))

    def _is_ship(self, track: Track, origin: Origin, frame: np.ndarray) -> bool:
        box = self._in_frame(track.course.box)
        if not track.evidence.enough(True, 0) or self._is_part(box, track) or self._is_left_out(box):
            return False
        return track.evidence.enough(origin.left_behind(frame, box), self._settings.STILL_SCORE)

    def _name(self, track: Track, origin: Origin) -> None:
        self._named += 1
        track.id, track.origin, track.sailed = self._named, None, self._now
        self.end_boxes[track.id] = Estimate(
            corner_box(origin.box + np.tile(origin.shift, 2)), 1.0, State.VISIBLE
        )

    def _has_left(self, track: Track) -> bool:
        box = track.course.box
        return bool(track.detected < self._now and area(self._in_frame(box)) < _IN_FRAME * area(box))

    def _has_gone(self, track: Track) -> bool:
        box, unseen = track.course.box, self._now - track.seen
        if not track.id:
            return track.evidence.spent
        if self._has_left(track):
            return True
        if self._is_left_out(box) and lasted(self._now - track.sailed, _MOORING):
            return True
        patience = self._settings.PATIENCE * (_BEHIND if track.covered > _TOUCHING else 1)
        if any(track.doubles(other) for other in self._ships):
            patience = _UNSUPPORTED
        return lasted(unseen, patience)

    def _is_left_out(self, box: np.ndarray) -> bool:
        keel = float(box[0] + box[2]) / 2, float(box[3])
        return any(cv2.pointPolygonTest(polygon, keel, False) >= 0 for polygon in self._left_out)

    def _estimate(self, track: Track) -> Estimate:
        in_hand = track.seen >= self._looked
        if in_hand and track.carried and track.carried_box is not None:
            return track.carried
        box = corner_box(self._in_frame(track.course.ahead(self._now - self._looked)))
        if in_hand and track.covered < _HIDDEN:
            return Estimate(box, track.score, State.VISIBLE)
        lost = (
            lasted(self._now - track.seen, self.cfg.SIAMOL.OCCLUSION.LOST_FRAMES * FRAME) or min(box[2:]) <= 0
        )
        return Estimate(box, track.score, State.LOST if lost else State.OCCLUDED)
