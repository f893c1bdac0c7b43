"""One target from frame to frame: where to look for it, and what to make of the answer."""

from collections.abc import Sequence

import numpy as np
from fvcore.common.config import CfgNode

from ..geometry import cornered, iou
from .appearance import Appearance
from .calibration import Calibration
from .carrier import Carrier
from .matcher import Matcher, Query, Response
from .motion import Motion
from .occlusion import DeclineRule, Rule, TableRule
from .proposals import Match, best_match, peaks
from .redetection import Redetector
from .rivals import SAME_THING, TOUCHING, Rivals, without
from .states import Estimate, State

MIN_SIDE = 4.0  # pixels
_PARTLY_HIDDEN = np.array([0.05, 0.3])  # how much of the size rate is left for shrinking, and for growing


def make_rule(settings: CfgNode) -> Rule:
    if settings.RULE == "table":
        return TableRule(settings.TABLE_HIGH, settings.TABLE_TOLERANCE)
    if settings.RULE == "decline":
        return DeclineRule(settings.HIDE, settings.RECOVER, settings.LEARN, settings.RATE)
    return Rule()


class Target:
    """For each frame, call `queries` and then `observe` with the responses.

    A *steady* target keeps to a line, as ships do. When its score falls, something is passing in front: its
    size is held, its course is trusted, and look-alikes are kept off it. When the score of any other target
    falls, it has more likely turned or blurred, so the tracker goes on following and learning.
    """

    def __init__(self, matcher: Matcher, cfg: CfgNode, frame: np.ndarray, box: np.ndarray) -> None:
        self.matcher, self.cfg = matcher, cfg
        self.frame_size = np.array(frame.shape[1::-1], float)
        self.box = np.concatenate([box[:2], box[2:].clip(MIN_SIDE)])
        # A thinner box outlines nothing, and would grow to fit whatever lies around it.
        self.size_rate = cfg.SEARCH.SIZE_RATE if box[2:].min() >= MIN_SIDE else 0.0
        self.appearance = Appearance(matcher, cfg, frame, self.box)
        self.calibrate = Calibration(self.appearance, cfg, frame, self.box)
        self.rule = make_rule(cfg.OCCLUSION)
        self.motion = Motion(0, box[:2], cfg.SEARCH.MOTION_FRAMES)
        self.rivals = Rivals(cfg.OCCLUSION.RIVAL_FRAMES)
        self.carrier = Carrier(cfg.CARRY)
        self.redetector: Redetector | None = None
        self.time = self.hidden_for = 0
        self.looked = 0  # when the network last saw the expected place
        self.gap = 1  # the frames between that look and the one before
        self.score = 1.0  # at that look
        self.steady = False
        self.left = False  # whether it was last seen on the frame's edge

    def queries(self, frame: np.ndarray) -> list[Query]:
        """Move the box to where the target is expected, and ask there unless correlation finds it.

        A hidden target is asked for elsewhere too.
        """
        self.time += 1
        self.box[:2] = (self.box[:2] + self.motion.velocity).clip(0, self.frame_size)
        if (carried := self.carrier.carry(frame, self.box)) is not None:
            self.box[:2] = carried[:2].clip(0, self.frame_size)
            return []
        boxes = []
        if not self.redetector or self._look_is_due:
            self.gap, self.looked, boxes = self.time - self.looked, self.time, [self.box]
        if self.redetector:
            boxes += self.redetector.next_boxes(self.box, self.cfg.REDETECTION.WINDOWS)
        return [self.appearance.query(box) for box in boxes]

    def observe(self, frame: np.ndarray, responses: list[Response], others: Sequence[np.ndarray]) -> Estimate:
        """`others` are the expected boxes of the other targets that are in view."""
        if not responses:
            self.motion.record(self.time, self.box)
            self.appearance.advance(1)
            return Estimate(self._box_in_frame(), self.score, State.VISIBLE)
        cfg, responses = self.cfg, [self.calibrate(response) for response in responses]
        limit = cfg.OCCLUSION.STEADY * np.sqrt(self.box[2:].prod())
        self.steady = cfg.OCCLUSION.RULE == "decline" and self.motion.scatter < limit
        rivals = self.rivals.boxes(self.time)
        taken = [*others, *rivals] if self.steady else list(others)
        match = self._judge([without(response, taken, self.box) for response in responses])
        if match is None:
            self.hidden_for += 1
            return Estimate(self._box_in_frame(), self.score, self._hidden_state)
        things = peaks(responses[0], cfg.ONLINE.DISTRACTOR * self.rule.usual, cfg)
        if self.rule.visible:
            self._follow(frame, match, things, any(iou(box, self.box) > TOUCHING for box in taken))
        else:
            self._wait(match)
        self.rivals.observe(self.time, things, self.box, self.motion.velocity, self.rule.clear(match.score))
        self.score, state = match.score, self._state(match)
        if state is State.VISIBLE and self._calm(match, things, [*others, *rivals]):
            self.carrier.hold(frame, self.box)
        else:
            self.carrier.drop()
        return Estimate(self._box_in_frame(), self.score, state)

    def give_way(self, estimate: Estimate) -> Estimate:
        """Count as hidden after all, because another target has the better claim to what is in the box."""
        self.rule.visible, self.hidden_for = False, 1
        self.carrier.drop()
        return estimate._replace(state=State.OCCLUDED)

    @property
    def _in_touch(self) -> bool:
        """Whether the best match is still taken for the target without a check."""
        return self.hidden_for <= (0 if self.steady else self.cfg.OCCLUSION.GRACE_FRAMES)

    @property
    def _look_is_due(self) -> bool:
        """Whether the network looks where a hidden target is expected. It does while some of it shows."""
        faint = self.score > self.cfg.OCCLUSION.FAINT * self.rule.usual
        return self._in_touch or faint or self.time - self.looked >= self.cfg.REDETECTION.LOOK_PERIOD

    @property
    def _inside(self) -> bool:
        return bool(((self.box[:2] > 0) & (self.box[:2] < self.frame_size)).all())

    def _judge(self, responses: list[Response]) -> Match | None:
        """Decide whether the target is in view, and return its best match, if it was looked for or found."""
        match = None
        if self.looked == self.time:
            match = best_match(responses[0], self.box[2:], self.cfg)
            near = self._inside and iou(match.box, self.box) >= self.cfg.OCCLUSION.NEAR
            weight = self._wholeness(match) if self.steady else 1
            self.rule.step(match.score if self._in_touch or near else 0, weight)
        if self.rule.visible or not self.redetector:
            return match
        found = self.redetector.observe(responses, self.rule.usual, self._margin)
        if found:
            self.rule.visible = True
            growth = bool(self.size_rate) * self._wholeness(found) * (found.box - self.box)[2:]
            self.box, self.looked = np.append(found.box[:2], self.box[2:] + growth), self.time
            self.motion = Motion(self.time, found.box[:2], self.cfg.SEARCH.MOTION_FRAMES)
        return found or match

    def _calm(self, match: Match, things: list[Match], taken: list[np.ndarray]) -> bool:
        """Whether the target is in plain view, with nothing close that correlation could take for it."""
        settings = self.cfg.CARRY
        plain = match.score >= settings.SCORE * self.rule.usual and match.in_view >= settings.IN_VIEW
        boxes = taken + [thing.box for thing in things if iou(thing.box, match.box) < SAME_THING]
        return settings.FRAMES > 0 and plain and not any(iou(box, self.box) > 0 for box in boxes)

    def _margin(self, candidate: Match) -> float:
        """By how much a candidate is more like the target than it needs to be."""
        settings = self.cfg.REDETECTION
        expected = not self.left and self.motion.on_course(candidate.box, self.time)
        return self.appearance.likeness(candidate) - (settings.ON_COURSE if expected else settings.LIKENESS)

    def _wholeness(self, match: Match) -> float:
        return float(np.interp(match.in_view, self.cfg.OCCLUSION.WHOLE, (0, 1)))

    def _follow(self, frame: np.ndarray, match: Match, things: list[Match], contested: bool) -> None:
        frames = 1 if self.hidden_for else self.gap
        self.hidden_for, self.redetector = 0, None
        wholeness = 0 if contested else self._wholeness(match) if self.steady else 1
        self._move(match, wholeness, frames)
        self.appearance.advance(0 if self.carrier.earned else 2)  # carried frames have more time for it
        self.left = bool(np.prod(self._box_in_frame()[2:]) < 0.9 * self.box[2:].prod())
        if contested or (self.steady and not self.rule.clear(match.score)):
            return
        self.motion.record(self.time, self.box)
        second = max((thing.score for thing in things if iou(thing.box, match.box) < SAME_THING), default=0)
        covered = self._sliver(match) or (self.steady and match.in_view < self.cfg.OCCLUSION.LEARN_IN_VIEW)
        skipped = self.time % round(1 / self._pace(wholeness))
        if second < self.cfg.ONLINE.UNCERTAIN * match.score and not covered and not skipped:
            surprised = not self.steady and match.score < self.cfg.ONLINE.SURPRISE * self.rule.usual
            self.appearance.learn(frame, match.response, self.box, second > 0 or surprised, wholeness > 0.5)

    def _pace(self, wholeness: float) -> float:
        """A slow ship is partly hidden for more frames, so each of them must change it less."""
        return self.motion.pace if wholeness < 1 else 1

    def _wait(self, match: Match) -> None:
        """Nothing is learned while the target is hidden."""
        self.hidden_for += 1
        if self._in_touch and match.score > self.cfg.OCCLUSION.FAINT * self.rule.usual:
            self._move(match, 1)
        if self.redetector is None and self.cfg.REDETECTION.SCALES:
            self.redetector = Redetector(self.matcher, self.cfg, self.box, self.frame_size)

    def _move(self, match: Match, wholeness: float, frames: int = 1) -> None:
        """A partly hidden target keeps its size, and stays as near its course as the part in view allows."""
        change = match.box[2:] - self.box[2:]
        trust = self._pace(wholeness) * np.maximum(wholeness, _PARTLY_HIDDEN[(change > 0).astype(int)])
        rate = 1 - (1 - self.size_rate * match.score * trust) ** frames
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
        if self.rule.visible:
            return State.OCCLUDED if self._sliver(match) else State.VISIBLE
        return self._hidden_state

    @property
    def _hidden_state(self) -> State:
        expected = self._inside and self.hidden_for <= self.cfg.OCCLUSION.LOST_FRAMES
        return State.OCCLUDED if expected else State.LOST
