"""One target from frame to frame: where to look for it, and what to make of the answer."""

from collections import deque
from collections.abc import Sequence
from functools import partial

import numpy as np
from fvcore.common.config import CfgNode

from ..geometry import cornered, iou
from .absence import Absence, LastSeen
from .appearance import Appearance
from .calibration import Calibration
from .carrier import Carrier
from .clock import FRAME, LONGEST_STEP, lasted
from .matcher import Matcher, Query, Response
from .motion import Motion
from .occlusion import make_rule
from .phases import Phase, Presence
from .proposals import SAME_THING, Match, best_match, peaks
from .redetection import Redetector
from .rivals import TOUCHING, Rivals, without
from .states import Estimate, State
from .surroundings import Surroundings

MIN_SIDE = 4.0  # pixels
_PARTLY_HIDDEN = np.array([0.05, 0.3])  # how much of the size rate is left for shrinking, and for growing
# Shares of the target's usual score:
_FAINT = 0.15  # from which something of it shows
_DISTRACTOR = 0.5  # from which another peak is a distractor
_PLAIN = 0.6  # from which correlation may carry it
_UNCERTAIN = 0.8  # a second peak above this share of the first leaves nothing to learn
# Shares of the target that are in view:
_WHOLE = (0.85, 0.97)  # at which a steady one's size is held, and at which it is free
_CLEAR = 0.75  # from which it is carried, and a steady one is learned from


class Target:
    """For each frame, call `queries` and then `observe` with the responses. `Presence` holds its state.

    A *steady* target keeps to a line, as ships do. When its score falls, something is passing in front: its
    size is held, its course is trusted, and look-alikes are kept off it. When the score of any other target
    falls, it has more likely turned or blurred, so the tracker goes on following and learning.
    """

    def __init__(
        self, matcher: Matcher, cfg: CfgNode, around: Surroundings, frame: np.ndarray, box: np.ndarray
    ) -> None:
        self.matcher, self.cfg, self.around, now = matcher, cfg, around, around.clock.now
        self.frame_size = np.array(frame.shape[1::-1], float)
        self.box = np.concatenate([box[:2], box[2:].clip(MIN_SIDE)])
        # A thinner box outlines nothing, and would grow to fit whatever lies around it.
        self.size_rate = cfg.SEARCH.SIZE_RATE if box[2:].min() >= MIN_SIDE else 0.0
        self.appearance = Appearance(matcher, cfg, frame, self.box)
        self.calibrate = Calibration(self.appearance, cfg, frame, self.box)
        self.rule = make_rule(cfg.OCCLUSION)
        self.presence = Presence(cfg.OCCLUSION.GRACE_FRAMES * FRAME, cfg.OCCLUSION.LOST_FRAMES * FRAME)
        self.motion = Motion(now, box[:2], cfg.SEARCH.MOTION_FRAMES)
        self.rivals = Rivals(cfg.OCCLUSION.RIVAL_FRAMES * FRAME)
        self.carrier = Carrier(cfg.CARRY.FRAMES)
        self.redetector: Redetector | None = None
        self.absence: Absence | None = None
        self.seen = deque([LastSeen(around.snapshot(frame), self.box.copy())], maxlen=2)
        self.time, self.step = now, FRAME  # of this frame, and since the one before
        self.looked = self.learned = now  # when the network last saw the expected place, and it was learned
        self.looking = False  # whether the network sees that place in this frame
        self.gap = FRAME  # between that look and the one before
        self.score = 1.0  # at that look
        self.steady = False
        self.left = False  # whether it was last seen on the frame's edge, or its course has led beyond

    def queries(self, frame: np.ndarray, others: list[np.ndarray]) -> list[Query]:
        """Move the box to where the target is expected, and ask there unless correlation finds it.

        A hidden target is asked for elsewhere too.
        """
        clock = self.around.clock
        self.step, self.time = clock.step, clock.now
        if clock.broken:
            self.presence.interrupted(self.step)
        if self.absence:
            shift = self.absence.camera_step()
            self.box[:2] += shift
            self.motion.steady_camera(lambda _: shift, self.box)
            self.left |= (
                self.steady and not self.absence.stirred and self._far_outside(self.motion.predict(self.time))
            )
        self.box[:2] = (self.box[:2] + self.motion.velocity * self.step).clip(0, self.frame_size)
        if (carried := self.carrier.carry(frame, self.box, self.time - self.looked)) is not None:
            self.box[:2] = carried[:2].clip(0, self.frame_size)
            return []
        self.looking = not self.redetector or self._look_is_due
        if self.looking:
            self.gap, self.looked = self.time - self.looked, self.time
        boxes = [self.box] * self.looking
        if self.redetector and self.absence:
            places, ships = self.absence.places(self.box), self.absence.newcomers(frame, self._taken(others))
            alike = self.absence.look_alikes(frame, self.cfg.REDETECTION.SCALES)
            boxes += self.redetector.next_boxes(places, alike, ships)
        elif self.redetector:
            boxes += self.redetector.next_boxes(self.box[None, :2], np.empty((0, 3)), [])
        return [self.appearance.query(box) for box in boxes]

    def observe(self, frame: np.ndarray, responses: list[Response], others: Sequence[np.ndarray]) -> Estimate:
        """`others` are the expected boxes of the other targets that are in view."""
        if not responses:
            self.motion.record(self.time, self.box)
            self.appearance.advance(1)
            self._remember(frame)
            return Estimate(self._box_in_frame(), self.score, State.VISIBLE)
        cfg, responses = self.cfg, [self.calibrate(response) for response in responses]
        limit = cfg.OCCLUSION.STEADY * np.sqrt(self.box[2:].prod())
        self.steady = cfg.OCCLUSION.RULE == "decline" and self.motion.scatter < limit
        self.rivals.age(self.time)
        rivals, taken = self.rivals.boxes(self.time), self._taken(others)
        free = [without(response, taken, self.box, self.presence.in_view) for response in responses]
        match = self._judge(frame, free)
        if match is None and self._only_ship(frame):
            return Estimate(self._box_in_frame(), self.score, State.VISIBLE)
        if match is None:
            self.presence.missed(self.step, self.steady)
            return Estimate(self._box_in_frame(), self.score, self._hidden_state)
        things = peaks(responses[0], _DISTRACTOR * self.rule.usual, cfg)
        if self.rule.visible:
            self._follow(frame, match, things, self._touches(taken, TOUCHING))
        else:
            self._wait(match)
            if self._only_ship(frame):
                return Estimate(self._box_in_frame(), self.score, State.VISIBLE)
        shown = self.box if self.rule.visible else None
        self.rivals.observe(self.time, things, shown, self.motion.velocity, self.rule.clear(match.score))
        self.score, state = match.score, self._state(match)
        if state is State.VISIBLE and self._calm(match, things, [*others, *rivals]):
            self.carrier.hold(frame, self.box)
        else:
            self.carrier.drop()
        return Estimate(self._box_in_frame(), self.score, state)

    def restart(self, frame: np.ndarray, box: np.ndarray, share: float) -> None:
        """Take `box` for the target in plain view, and that `share` of the template from it."""
        if not self.presence.in_view:
            self.motion = Motion(self.time, box[:2], self.cfg.SEARCH.MOTION_FRAMES)
        self.box, self.looked = np.concatenate([box[:2], box[2:].clip(MIN_SIDE)]), self.time
        self.appearance.renew(frame, self.box, share)
        self.presence.seen()
        self.rule.visible, self.score = True, self.rule.usual
        self.redetector = self.absence = None
        self.carrier.hold(frame, self.box, sure=True)

    def give_way(self, estimate: Estimate) -> Estimate:
        """Count as hidden after all, because another target has the better claim to what is in the box."""
        self.rule.visible = False
        self.presence.missed(self.step, self.steady)
        self.carrier.drop()
        return estimate._replace(state=State.OCCLUDED)

    @property
    def _look_is_due(self) -> bool:
        """Whether the network looks where a hidden target is expected. It does while some of it shows."""
        waited = lasted(self.time - self.looked, (self.cfg.REDETECTION.LOOK_PERIOD - 1) * FRAME)
        return self.presence.in_touch or self.score > _FAINT * self.rule.usual or waited

    @property
    def _inside(self) -> bool:
        return bool(((self.box[:2] > 0) & (self.box[:2] < self.frame_size)).all())

    def _taken(self, others: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [*others, *self.rivals.boxes(self.time)] if self.steady else list(others)

    def _far_outside(self, position: np.ndarray) -> bool:
        return bool(((position < -self.box[2:]) | (position > self.frame_size + self.box[2:])).any())

    def _only_ship(self, frame: np.ndarray) -> bool:
        absence = self.absence
        if not absence or self.left or (ship := absence.only_ship(frame, self.box)) is None:
            return False
        if not (self._may_have_turned(absence) or self.motion.on_course(ship, self.time)):
            return False
        self.restart(frame, ship, 1.0)
        return True

    def _remember(self, frame: np.ndarray) -> None:
        if self.cfg.REDETECTION.SCALES and self.around.snapshot_is_due:
            self.seen.append(LastSeen(self.around.snapshot(frame), self.box.copy()))

    def _judge(self, frame: np.ndarray, responses: list[Response]) -> Match | None:
        """Decide whether the target is in view, and return its best match, if it was looked for or found."""
        match = None
        if self.looking:
            match = best_match(responses[0], self.box[2:], self.cfg)
            near = self._inside and bool(iou(match.box, self.box) >= self.cfg.OCCLUSION.NEAR)
            # Once it is lost, its place proves little, unless it was only the pictures that were missing.
            near &= self.presence.phase is not Phase.LOST or self.around.clock.broken
            weight = _wholeness(match) if self.steady else 1
            self.rule.step(match.score if self.presence.in_touch or near else 0, weight)
        if self.rule.visible or not self.redetector:
            return match
        found = self.redetector.observe(responses, self.rule.usual, partial(self._margin, frame))
        found = found if found and self._cleared(frame, found) else None
        if found:
            self.rule.visible = True
            growth = bool(self.size_rate) * _wholeness(found) * (found.box - self.box)[2:]
            self.box, self.looked = np.append(found.box[:2], self.box[2:] + growth), self.time
            self.motion = self.motion.anew(self.time, found.box[:2], self.steady and self._on_course(found))
        return found or match

    def _calm(self, match: Match, things: list[Match], taken: list[np.ndarray]) -> bool:
        """Whether the target is in plain view, with nothing close that correlation could take for it."""
        plain = match.score >= _PLAIN * self.rule.usual and match.in_view >= _CLEAR
        boxes = taken + [thing.box for thing in things if iou(thing.box, match.box) < SAME_THING]
        return self.cfg.CARRY.FRAMES > 0 and plain and not self._touches(boxes, 0)

    def _touches(self, boxes: list[np.ndarray], overlap: float) -> bool:
        return bool(boxes) and bool((iou(np.array(boxes), self.box) > overlap).any())

    def _margin(self, frame: np.ndarray, candidate: Match) -> float:
        """By how much a candidate is more like the target than it needs to be."""
        settings, absence = self.cfg.REDETECTION, self.absence
        needed = settings.ON_COURSE if self._on_course(candidate) else settings.LIKENESS
        if absence and absence.long and not self.left and self._may_have_turned(absence):
            needed = min(
                needed, settings.TURNED if absence.nearby(candidate.box, self.box) else settings.ON_COURSE
            )
        margin = self.appearance.likeness(candidate) - needed
        return -1 if margin >= 0 and absence and absence.is_scenery(frame, candidate.box) else margin

    def _may_have_turned(self, absence: Absence) -> bool:
        """A steady ship before a fixed camera has kept its heading, and rivals would pass a looser test."""
        return absence.stirred or not self.steady or bool(self.around.lookout and not absence.is_ship)

    def _on_course(self, candidate: Match) -> bool:
        return not self.left and self.motion.on_course(candidate.box, self.time)

    def _cleared(self, frame: np.ndarray, candidate: Match) -> bool:
        """A camera that moves finds new scenery, so a candidate for a moving target must then move too."""
        absence, redetector, settings = self.absence, self.redetector, self.cfg.REDETECTION
        if not (absence and redetector and absence.long):
            return True
        on_course = self._on_course(candidate)
        alike = self.appearance.likeness(candidate) >= (
            settings.ON_COURSE if on_course else settings.LIKENESS
        )
        if alike and (on_course or not (absence.was_moving and absence.in_new_scenery(frame, candidate.box))):
            return True
        moves = absence.moves(frame, candidate.box, new=redetector.sightings == settings.SIGHTINGS)
        if moves is False:
            redetector.candidate = None
        return bool(moves)

    def _follow(self, frame: np.ndarray, match: Match, things: list[Match], contested: bool) -> None:
        covered_time = min(self.gap, LONGEST_STEP) if self.presence.in_view else FRAME
        self.presence.seen()
        self.redetector = self.absence = None
        wholeness = 0 if contested else _wholeness(match) if self.steady else 1
        self._move(match, wholeness, covered_time)
        self.appearance.advance(0 if self.carrier.trust else 2)  # carried frames have more time for it
        self.left = bool(np.prod(self._box_in_frame()[2:]) < 0.9 * self.box[2:].prod())
        if contested or (self.steady and not self.rule.clear(match.score)):
            return
        self.motion.record(self.time, self.box)
        if self.rule.clear(match.score):
            self._remember(frame)
        second = max((thing.score for thing in things if iou(thing.box, match.box) < SAME_THING), default=0)
        covered = self._sliver(match) or (self.steady and match.in_view < _CLEAR)
        due = wholeness == 1 or self.time - self.learned >= (1 / self.motion.pace - 0.5) * FRAME
        if second < _UNCERTAIN * match.score and not covered and due:
            surprised = not self.steady and match.score < self.cfg.ONLINE.SURPRISE * self.rule.usual
            self.appearance.learn(frame, match.response, self.box, second > 0 or surprised, wholeness > 0.5)
            self.learned = self.time

    def _wait(self, match: Match) -> None:
        """Nothing is learned while the target is hidden."""
        self.presence.missed(self.step, self.steady)
        if self.presence.phase is Phase.FADING and match.score > _FAINT * self.rule.usual:
            self._move(match, 1, FRAME)
        if self.redetector is None and self.cfg.REDETECTION.SCALES:
            self.redetector = Redetector(self.matcher, self.cfg, self.box, self.frame_size)
        if self.absence is None and self.redetector and self.cfg.REDETECTION.SURROUNDINGS:
            self.absence, offset = Absence(self.around, self.seen), self.around.camera.offset
            self.motion.steady_camera(lambda times: offset(self.time) - offset(times), self.box)

    def _move(self, match: Match, wholeness: float, seconds: float) -> None:
        """A partly hidden target keeps its size, and stays as near its course as the part in view allows."""
        change = match.box[2:] - self.box[2:]
        pace = self.motion.pace if wholeness < 1 else 1  # a slow ship is partly hidden for longer
        trust = pace * np.maximum(wholeness, _PARTLY_HIDDEN[(change > 0).astype(int)])
        rate = 1 - (1 - self.size_rate * match.score * trust) ** (seconds / FRAME)
        size = self.box[2:] + rate * change
        slack = (1 - wholeness) * np.abs(size - match.box[2:]) / 2
        centre = self.box[:2].clip(match.box[:2] - slack, match.box[:2] + slack)
        self.box = np.concatenate([centre.clip(0, self.frame_size), size.clip(MIN_SIDE, self.frame_size)])

    def _box_in_frame(self) -> tuple[float, float, float, float]:
        box = cornered(self.box)
        low, high = box[:2].clip(0), np.minimum(box[:2] + box[2:], self.frame_size)
        x, y, w, h = np.concatenate([low, high - low]).tolist()
        return x, y, w, h

    def _sliver(self, match: Match) -> bool:
        """Whether so little is in view that the target counts as hidden, though it can still be followed."""
        return self.cfg.OCCLUSION.RULE == "decline" and match.in_view < self.cfg.OCCLUSION.IN_VIEW

    def _state(self, match: Match) -> State:
        if self.presence.in_view:
            return State.OCCLUDED if self._sliver(match) else State.VISIBLE
        return self._hidden_state

    @property
    def _hidden_state(self) -> State:
        return State.OCCLUDED if self._inside and self.presence.phase is not Phase.LOST else State.LOST


def _wholeness(match: Match) -> float:
    return float(np.interp(match.in_view, _WHOLE, (0, 1)))
