"""The tracker that needs no box."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twin_det.files.errors import InputError
from twin_det.runtime.blas import one_blas_thread
from twin_det.runtime.boxes import area, iou, shared_area

from ..geometry import from_corners, users_box
from ..tracking.clock import FRAME, Clock, lasted
from ..tracking.states import Estimate, State
from ..tracking.tracker import SiamOL
from . import matching
from .fleet import TOUCHING, Fleet
from .rounds import Rounds
from .tracks import Track

# The detector takes the place of the classifier, the calibration and the search of the whole frame.
_CARRYING = {
    "SIAMOL.ONLINE.WEIGHT": 0.0,
    "SIAMOL.SEARCH.CALIBRATE": False,
    "SIAMOL.REDETECTION.SCALES": [],
    "SIAMOL.CARRY.FRAMES": 25,
}
_STARTING = 0.75  # times the detector's threshold, from which a detection is a candidate
_EXPECTED = 0.5  # the IoU of a detection with its course, under which the detector looks again soon
_HIDDEN = 0.65  # the share of a ship that nearer ones cover
_PARTIAL = 0.85  # a detection that shows less of a ship's length has the rest behind something
_UNSUPPORTED = 2.0  # seconds for which SiamOL is believed without the detector, about a ship that lies still
_FOLLOWING = 0.1  # seconds between SiamOL's frames. A box drifts on through the others,
_JERK, _WARY = 0.1, 2.0  # unless one would have strayed by this share of its size, within so many seconds
_RENEWAL = 0.5  # the share of SiamOL's template that each detection replaces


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
        self._clock, self._offset = Clock(), np.zeros(2)
        self._fleet = Fleet(self._settings, self._clock, self._siamol.around.snapshot, self._left_out)
        self._rounds = Rounds(self._settings.PERIOD)
        # When the detector last had its turn, and SiamOL; and when a ship last moved with a jerk.
        self._looked = self._followed = self._jerked = -np.inf
        # Where the ships that got their id in this frame were first seen, and where those that ended left.
        self.end_boxes: dict[int, Estimate] = {}

    def update_all(self, frame: np.ndarray, time: float | None = None) -> dict[int, Estimate]:
        """Every ship's estimate in the next frame, by id. An id that is left out has ended for good."""
        frame = self._siamol.rgb(frame)
        self._fleet.frame_size, self.end_boxes = np.array(frame.shape[1::-1]), {}
        self._clock.advance(time)
        look = not lasted(self._settings.PERIOD, self._now - self._looked)
        jerky = self._clock.broken or not lasted(self._now - self._jerked, _WARY)
        if look or jerky or not lasted(_FOLLOWING, self._now - self._followed):
            self._follow(frame, look)
        if look:
            with one_blas_thread():
                self._look(frame)
        return {track.id: self._estimate(track) for track in self._fleet.ships}

    def velocity(self, ship: int) -> np.ndarray:
        """In pixels a second, without the camera's own motion."""
        return next(track.course.velocity for track in self._fleet.ships if track.id == ship)

    def memory(self) -> dict[str, Any]:
        """What `recall` needs to go on in another process, as plain values."""
        since_look = self._now - self._looked if np.isfinite(self._looked) else 0.0
        return {
            "named": self._fleet.named,
            "ships": [track.stored(self._now, since_look) for track in self._fleet.ships],
        }

    def recall(self, memory: dict[str, Any], elapsed: float) -> None:
        """Start again from a `memory` that is `elapsed` seconds older than the next frame."""
        self.reset()
        self._fleet.named = memory["named"]
        self._fleet.tracks = [Track.restored(ship, self._now, elapsed) for ship in memory["ships"]]

    @property
    def _now(self) -> float:
        return self._clock.now

    def _follow(self, frame: np.ndarray, look: bool) -> None:
        afloat = [from_corners(track.course.box) for track in self._fleet.tracks if track.in_hand]
        self._siamol.around.camera.see(frame, self._now, afloat, exactly=look)
        carried = self._siamol.update_all(frame, self._now)
        seconds, self._followed = self._now - self._followed, self._now
        for track in self._fleet.tracks:
            if self._clock.broken:  # what SiamOL finds after a break is a guess
                self._release(track)
            before, track.carried = track.carried_box, carried.get(track.carrier or 0)
            if before is not None and (after := track.carried_box) is not None and seconds:
                drift = (after - before).reshape(2, 2).mean(0) / seconds
                miss = np.abs(drift - track.drift) * _FOLLOWING / np.maximum(after[2:] - after[:2], 1)
                track.drift = drift
                self._jerked = self._now if track.id and miss.max() > _JERK else self._jerked

    def _look(self, frame: np.ndarray) -> None:
        """Run the detector, and with what it finds correct, end, name and start tracks."""
        fleet = self._fleet
        self._advance()
        small = self._lookout.small(fleet.frame_size)
        plan = self._rounds.plan(self._now, fleet.tracks, fleet.frame_size, small)
        boxes, scores = self._lookout(frame, plan.regions, plan.large)
        colours = np.array([matching.colours(frame, box) for box in boxes])
        pairs = self._match(boxes, scores, colours)
        for track in fleet.tracks:
            if (found := pairs.get(track)) is not None:
                self._detected(track, frame, boxes[found], scores[found], colours[found])
            elif track in plan.tracks:
                self._missed(track)
            elif not track.id:
                self._release(track)
        before = list(fleet.tracks)
        ends = fleet.end() | fleet.name(frame)
        self.end_boxes = {ship: Estimate(users_box(box), 1.0, State.VISIBLE) for ship, box in ends.items()}
        for track in set(before).difference(fleet.tracks):
            self._release(track)
        for new in np.setdiff1d(np.flatnonzero(scores >= _STARTING), list(pairs.values())).tolist():
            if candidate := fleet.start(frame, boxes[new], scores[new], colours[new]):
                self._carry(candidate, frame, boxes[new])

    def _advance(self) -> None:
        camera, now = self._siamol.around.camera, self._now
        before, self._offset = self._offset, camera.offset(now)
        seconds, self._looked = now - self._looked if np.isfinite(self._looked) else 0.0, now
        for track in self._fleet.tracks:
            track.course.advance(seconds, self._offset - before)
            if track.origin:
                track.origin.shift += self._offset - before
        for track in self._fleet.tracks:
            box, others = track.course.box, self._fleet.others(track)
            shares = shared_area(others, box) / area(box)
            track.crowded = bool((shares > TOUCHING).any())
            track.covered = float(shares[others[:, 3] > box[3]].sum())

    def _match(self, boxes: np.ndarray, scores: np.ndarray, colours: np.ndarray) -> dict[Track, int]:
        if not len(boxes) or not self._fleet.tracks:
            return {}
        fits = []
        for track in self._fleet.tracks:
            fit = matching.fit(track.course.box, track.course.doubt, boxes, self._fleet.frame_size)
            if (carried := track.carried_box) is not None:
                fit = np.maximum(fit, iou(boxes, carried))
            # A faint detection is enough for a ship that was seen just now, but not to bring one back.
            recent = not lasted(self._now - track.seen, _UNSUPPORTED)
            weight = np.interp(scores, (0.4, 1), (0.5 if recent else 0, 1)) * (1 if track.id else 0.7)
            fits.append(
                fit * weight * matching.likeness(track.colours, colours) * (1 - min(track.covered, 1) / 2)
            )
        return {self._fleet.tracks[row]: column for row, column in matching.assign(np.array(fits))}

    def _detected(
        self, track: Track, frame: np.ndarray, box: np.ndarray, score: float, colours: np.ndarray
    ) -> None:
        course, others = track.course, self._fleet.others(track)
        margin = 0.01 * self._fleet.frame_size + 0.02 * (box[2:] - box[:2])
        cut = np.append(box[:2] < margin, box[2:] > self._fleet.frame_size - margin)
        # Where two ships meet, a side may be where the other's begins, or the other's own.
        near = others[shared_area(others, course.box) > 0]
        reach = 0.1 * course.size[0]
        hidden = [((near[:, 0] - reach < x) & (x < near[:, 2] + reach)).any() for x in course.box[::2]]
        unsure = np.array([hidden[0], False, hidden[1], False]) & (
            np.abs(box - course.box) > 2 * course.doubt[0]
        )
        track.surprising = bool(iou(box, self._fleet.in_frame(course.box)) < _EXPECTED)
        course.observe(np.where(unsure, course.box, box), cut | unsure, trust=0.6 if track.crowded else 1)
        track.evidence.add(score)
        track.score = float(score * self._lookout.network.default_threshold)
        track.detected = track.seen = self._now
        track.in_hand = True
        track.sailed = self._now if course.under_way else track.sailed
        whole = self._fleet.in_frame(course.box)
        track.partial = box[2] - box[0] < _PARTIAL * (whole[2] - whole[0])
        if not track.crowded and iou(box, whole) > 0.6:
            track.colours = np.sqrt(0.8 * track.colours**2 + 0.2 * colours**2)
        self._carry(track, frame, whole)

    def _missed(self, track: Track) -> None:
        track.evidence.add(0)
        track.score, track.in_hand = 0.0, False
        carried, course = track.carried_box, track.course
        believed = self._settings.PATIENCE if course.under_way else _UNSUPPORTED
        if carried is not None and not lasted(self._now - track.detected, believed):
            course.observe(
                carried, np.append(carried[:2] <= 0, carried[2:] >= self._fleet.frame_size), trust=0.7
            )
            track.seen, track.in_hand = self._now, True
        elif track.carrier and (track.crowded or lasted(self._now - track.seen, _UNSUPPORTED)):
            self._release(track)

    def _carry(self, track: Track, frame: np.ndarray, box: np.ndarray) -> None:
        """Hand the box to SiamOL until the next look. Among other things, its course is the safer guide."""
        if track.crowded or track.partial or (box[2:] - box[:2]).min() < 1:
            return self._release(track)
        if track.carrier:
            self._siamol.correct(track.carrier, frame, users_box(box), _RENEWAL)
        else:
            track.carrier, track.drift = self._siamol.add(frame, users_box(box)), track.course.velocity.copy()
        track.carried = Estimate(users_box(box), track.score, State.VISIBLE)

    def _release(self, track: Track) -> None:
        if track.carrier:
            self._siamol.remove(track.carrier)
        track.carrier = track.carried = None

    def _estimate(self, track: Track) -> Estimate:
        in_hand = track.in_hand
        if in_hand and track.carried and (carried := track.carried_box) is not None:
            carried += np.tile(track.drift * (self._now - self._followed), 2)
            return track.carried._replace(box=users_box(self._fleet.in_frame(carried)))
        box = users_box(self._fleet.in_frame(track.course.ahead(self._now - self._looked)))
        if in_hand and track.covered < _HIDDEN:
            return Estimate(box, track.score, State.VISIBLE)
        lost = (
            lasted(self._now - track.seen, self.cfg.SIAMOL.OCCLUSION.LOST_FRAMES * FRAME) or min(box[2:]) <= 0
        )
        return Estimate(box, track.score, State.LOST if lost else State.OCCLUDED)
