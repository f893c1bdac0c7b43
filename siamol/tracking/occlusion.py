"""Rules that tell from each frame's score whether the target is in view."""

from dataclasses import dataclass, field

from fvcore.common.config import CfgNode

_LEARN, _RATE = 0.55, 0.02  # `DeclineRule.learn` and `rate`


@dataclass
class Rule:
    """Never calls the target hidden."""

    visible: bool = field(default=True, init=False)
    usual: float = field(default=1.0, init=False)  # the score of the target in plain view

    def step(self, score: float, weight: float = 1) -> None:
        """Judge the score at the place where the target is expected. Its `weight` counts towards `usual`."""

    def accepts(self, score: float) -> bool:
        """Whether this score is enough to end an occlusion."""
        return True

    def clear(self, score: float) -> bool:
        """Whether the view is good enough to learn from."""
        return self.visible


@dataclass
class TableRule(Rule):
    """The paper's Table 1. Its low threshold never changes the outcome, so it is left out."""

    high: float
    tolerance: float
    previous: float | None = field(default=None, init=False)

    def step(self, score: float, weight: float = 1) -> None:
        change = 0 if self.previous is None else score - self.previous
        self.visible = change >= -self.tolerance if self.visible else change > 0 and self.accepts(score)
        self.previous = score

    def accepts(self, score: float) -> bool:
        return score > self.high


@dataclass
class DeclineRule(Rule):
    """Measures a decline from the target's usual score, so that a slow fade counts and a small dip does not.

    The three thresholds are shares of the usual score, which follows the scores of clear views at `rate`.
    """

    hide: float
    recover: float
    learn: float
    rate: float
    views: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self.usual = 0.7  # until the first clear view

    def step(self, score: float, weight: float = 1) -> None:
        self.visible = score >= self.hide * self.usual if self.visible else self.accepts(score)
        if self.clear(score):
            self.views += 1
            self.usual += weight * max(self.rate, 1 / (self.views + 1)) * (score - self.usual)

    def accepts(self, score: float) -> bool:
        return score >= self.recover * self.usual

    def clear(self, score: float) -> bool:
        return self.visible and score >= self.learn * self.usual


def make_rule(settings: CfgNode) -> Rule:
    if settings.RULE == "table":
        return TableRule(settings.TABLE_HIGH, settings.TABLE_TOLERANCE)
    if settings.RULE == "decline":
        return DeclineRule(settings.HIDE, settings.RECOVER, _LEARN, _RATE)
    return Rule()
