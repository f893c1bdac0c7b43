"""One target from frame to frame: where to look for it, and what to make of the answer."""

from collections.abc import Sequence

import numpy as np
from detectron2.config import CfgNode

from ..geometry import cornered, iou
from .appearance import Appearance
from .matcher import Matcher, Query, Response
from .motion import Motion
from .occlusion import DeclineRule, Rule, TableRule
from .proposals import Match, best_match, peaks
from .redetection import Redetector
from .rivals import SAME_THING, Rivals, without
from .states import Estimate, State

MIN_SIDE = 4.0  # pixels


def make_rule(settings: CfgNode) -> Rule:
    if settings.RULE == "table":
        return TableRule(settings.TABLE_HIGH, settings.TABLE_TOLERANCE)
    if settings.RULE == "decline":
        return DeclineRule(settings.HIDE, settings.RECOVER, settings.LEARN, settings.RATE)
    return Rule()


class Target:
    """For each frame, call `queries` and then `observe` with the responses."""

    def __init__(self, matcher: Matcher, cfg: CfgNode, frame: np.ndarray, box: np.ndarray) -> None:
        self.matcher, self.cfg = matcher, cfg
        self.frame_size = np.array(frame.shape[1::-1], float)
        self.box = np.concatenate([box[:2], box[2:].clip(MIN_SIDE)])
        self.appearance = Appearance(matcher, cfg, frame, self.box)
        self.rule = make_rule(cfg.OCCLUSION)
        self.motion = Motion(0, box[:2], cfg.SEARCH.MOTION_FRAMES)
        self.rivals = Rivals(cfg.OCCLUSION.RIVAL_FRAMES * (cfg.OCCLUSION.RULE != "ignore"))
        self.redetector: Redetector | None = None
        self.time = self.hidden_for = 0

    def queries(self) -> list[Query]:
        """Move the box to where the target is expected, and ask for it there; if it is hidden, elsewhere too."""
        self.time += 1
        self.box[:2] = (self.box[:2] + self.motion.velocity).clip(0, self.frame_size)
        boxes = [self.box, self.redetector.next_box(self.box)] if self.redetector else [self.box]
        return [self.appearance.query(box) for box in boxes]

    def observe(self, responses: list[Response], others: Sequence[np.ndarray] = ()) -> Estimate:
        """`others` are the expected boxes of the other targets that are in view."""
        taken = [*others, *self.rivals.boxes(self.time)]
        free = [without(response, taken, self.box) for response in responses]
        match = best_match(free[0], self.box[2:], self.cfg)
        self.rule.step(match.score * (not self.hidden_for or self._plausible(match)))
        if not self.rule.visible and self.redetector:
            found = self.redetector.observe(free, self.appearance, self.rule.usual)
            if found:
                match, self.rule.visible = found, True
                self.box, self.motion = (
                    found.box.copy(),
                    Motion(self.time, found.box[:2], self.cfg.SEARCH.MOTION_FRAMES),
                )
        self.match = match
        things = peaks(responses[0], self.cfg.ONLINE.DISTRACTOR * self.rule.usual, self.cfg)
        if self.rule.visible:
            self._follow(match, things, taken)
        else:
            self.hidden_for += 1
            if self.redetector is None and self.cfg.REDETECTION.SCALES:
                self.redetector = Redetector(self.matcher, self.cfg, self.box, self.frame_size)
        self.rivals.observe(self.time, things, self.box, self.rule.clear(match.score))
        return Estimate(self._box_in_frame(), match.score, self._state())

    def _plausible(self, match: Match) -> bool:
        """Whether a hidden target may have come back as `match`, with no verification."""
        return bool(iou(match.box, self.box) > self.cfg.OCCLUSION.NEAR)

    def _follow(self, match: Match, things: list[Match], taken: list[np.ndarray]) -> None:
        cfg = self.cfg
        self.hidden_for, self.redetector = 0, None
        contested = any(iou(box, self.box) > 0.1 for box in taken)
        whole = match.in_view >= cfg.OCCLUSION.WHOLE and not contested
        if whole:
            size = self.box[2:] + cfg.SEARCH.SIZE_RATE * match.score * (match.box[2:] - self.box[2:])
            centre = match.box[:2]
        else:  # keep the size, and stay as near the expected place as what is seen allows
            size = self.box[2:] + cfg.SEARCH.PART_RATE * match.score * (match.box[2:] - self.box[2:])
            slack = np.abs(size - match.box[2:]) / 2
            centre = self.box[:2].clip(match.box[:2] - slack, match.box[:2] + slack)
        self.box = np.concatenate([centre.clip(0, self.frame_size), size.clip(MIN_SIDE, self.frame_size)])
        if self.rule.clear(match.score) and not contested:
            self.motion.record(self.time, self.box[:2])
            second = max(
                (thing.score for thing in things if iou(thing.box, match.box) < SAME_THING), default=0
            )
            if second < cfg.ONLINE.UNCERTAIN * match.score:
                self.appearance.learn(match.response, self.box, second > 0, whole)

    def _box_in_frame(self) -> tuple[float, float, float, float]:
        box = cornered(self.box)
        low, high = box[:2].clip(0), np.minimum(box[:2] + box[2:], self.frame_size)
        x, y, w, h = np.concatenate([low, high - low]).tolist()
        return x, y, w, h

    def _state(self) -> State:
        if self.rule.visible:
            return State.VISIBLE
        inside = ((self.box[:2] > 0) & (self.box[:2] < self.frame_size)).all()
        return State.OCCLUDED if inside and self.hidden_for <= self.cfg.OCCLUSION.LOST_AFTER else State.LOST
