"""What a target looks like: its template and its online classifier."""

from collections import deque

import numpy as np
from fvcore.common.config import CfgNode

from ..online.augment import changed_crops, with_dropouts
from ..online.classifier import OnlineClassifier
from .matcher import Matcher, Query, Response
from .proposals import Match

_ALBUM = 16  # recent templates that a candidate is compared with, besides the first


class Appearance:
    def __init__(self, matcher: Matcher, cfg: CfgNode, frame: np.ndarray, box: np.ndarray) -> None:
        self.matcher, self.settings = matcher, cfg.TEMPLATE
        window = matcher.window(box)
        crop, box = window.pixels(frame), window.to_crop(box)
        crops, centres = changed_crops(crop, cfg.ONLINE.FIRST_CROPS if cfg.ONLINE.WEIGHT else 1)
        features, online = matcher.describe(crops)
        self.first = self.template = matcher.template(features, box)
        self.album: deque[np.ndarray] = deque(maxlen=_ALBUM)
        self.constancy = 0.85  # how alike the target's own views are, a few seconds apart
        self.views = 0
        self.classifier = None
        self._renewal: tuple[np.ndarray, np.ndarray, float] | None = None  # a crop, its box and its share
        if cfg.ONLINE.WEIGHT:
            online, centres = with_dropouts(online, centres)
            boxes = np.column_stack([centres, np.tile(box[2:], (len(centres), 1))])
            self.classifier = OnlineClassifier(cfg.ONLINE, online, boxes)

    def query(self, box: np.ndarray) -> Query:
        """Ask for the target around `box`."""
        if self._renewal:
            (crop, place, share), self._renewal = self._renewal, None
            self.album.append(self.first)
            self._blend(self.matcher.template(self.matcher.describe([crop])[0], place), share)
            self.first = self.template
        return Query(self.matcher.window(box), box[2:], self.template, self.classifier)

    def likeness(self, match: Match) -> float:
        """How closely the match agrees, part for part, with an earlier view. The target gets about 1."""
        found = self.matcher.template(match.response.features, match.response.window.to_crop(match.box))
        best = _agreement(np.concatenate([self.first, *self.album]), found).max()
        return float(best) / (max(self.constancy, 0.5) * (0.4 + 0.6 * match.in_view))

    def learn(
        self, frame: np.ndarray, response: Response, box: np.ndarray, distracted: bool, whole: bool
    ) -> None:
        """Learn from a clear view. The template learns only from one that shows the `whole` target."""
        window, features = response.window, response.features
        if self.classifier:
            self.classifier.learn(response.compressed, window.to_crop(box), distracted)
        self.views += whole
        if self.views < self.settings.PERIOD:
            return
        if self.settings.OWN_CROP:
            window = self.matcher.window(box)
            features, _ = self.matcher.describe([window.pixels(frame)])
        self.views, current = 0, self.matcher.template(features, window.to_crop(box))
        oldest = self.album[0] if self.album else self.first
        self.constancy += max(0.2, 1 / (len(self.album) + 2)) * (
            float(_agreement(oldest, current)[0]) - self.constancy
        )
        self.album.append(current)
        if self.settings.UPDATE == "linear":
            self._blend(current, 1 - (1 - self.settings.RATE) ** self.settings.PERIOD)
        elif self.settings.UPDATE == "updatenet":
            self._blend(
                self.matcher.updatenet(self.first, self.template, current), self.settings.UPDATENET_RATE
            )

    def renew(self, frame: np.ndarray, box: np.ndarray, share: float) -> None:
        """Take that share of the template from a box that is known to be right, when it is next needed."""
        window = self.matcher.window(box)
        share = 1 - (1 - share) * (1 - self._renewal[2]) if self._renewal else share
        self._renewal = window.pixels(frame), window.to_crop(box), share

    def advance(self, steps: int) -> None:
        """Take some steps of the classifier's update, if one is under way."""
        if self.classifier:
            self.classifier.advance(steps)

    def _blend(self, template: np.ndarray, rate: float) -> None:
        self.template = self.template + rate * (template - self.template)


def _agreement(templates: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each of the (N, C, H, W) templates, the mean cosine between its cells and the other's."""

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("nchw,nchw->nhw", a, b)

    return (dot(templates, other) / np.sqrt(dot(templates, templates) * dot(other, other) + 1e-16)).mean(
        (1, 2)
    )
