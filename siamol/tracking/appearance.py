"""What a target looks like: its template and its online classifier."""

from collections import deque

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor

from ..online.augment import changed_crops, with_dropouts
from ..online.classifier import OnlineClassifier
from .matcher import Matcher, Query, Response
from .proposals import Match

_ALBUM = 16  # recent templates that a candidate is compared with, besides the first


class Appearance:
    def __init__(self, matcher: Matcher, cfg: CfgNode, frame: np.ndarray, box: np.ndarray) -> None:
        self.matcher, self.settings = matcher, cfg.TEMPLATE
        window = matcher.window(box)
        crop, box = window.crop(frame), window.to_crop(box)
        crops, centres = changed_crops(crop)
        features, online = matcher.describe(crops if cfg.ONLINE.WEIGHT else [crop])
        self.first = self.template = matcher.template(features, box)
        self.album: deque[Tensor] = deque(maxlen=_ALBUM)
        self.constancy = 0.85  # how alike the target's own views are, a few seconds apart
        self.views = 0
        self.classifier = None
        if cfg.ONLINE.WEIGHT:
            online, centres = with_dropouts(online, centres)
            boxes = np.column_stack([centres, np.tile(box[2:], (len(centres), 1))])
            self.classifier = OnlineClassifier(cfg.ONLINE, online, boxes)

    def query(self, box: np.ndarray) -> Query:
        """Ask for the target around `box`."""
        return Query(self.matcher.window(box), box[2:], self.template, self.classifier)

    def likeness(self, match: Match) -> float:
        """How closely the match agrees, part for part, with an earlier view. The target gets about 1."""
        found = self.matcher.template(match.response.features, match.response.window.to_crop(match.box))
        best = torch.cosine_similarity(torch.cat([self.first, *self.album]), found).mean((1, 2)).max()
        return float(best) / (max(self.constancy, 0.5) * (0.4 + 0.6 * match.in_view))

    def learn(self, response: Response, box: np.ndarray, distracted: bool, whole: bool) -> None:
        """Learn from a clear view. The template learns only from one that shows the `whole` target."""
        box = response.window.to_crop(box)
        if self.classifier:
            self.classifier.learn(response.compressed, box, distracted)
        self.views += whole
        if self.views < self.settings.PERIOD:
            return
        self.views, current = 0, self.matcher.template(response.features, box)
        oldest = self.album[0] if self.album else self.first
        self.constancy += max(0.2, 1 / (len(self.album) + 2)) * (
            float(torch.cosine_similarity(oldest, current).mean()) - self.constancy
        )
        self.album.append(current)
        if self.settings.UPDATE == "linear":
            self.template = self.template.lerp(current, 1 - (1 - self.settings.RATE) ** self.settings.PERIOD)
        elif self.settings.UPDATE == "updatenet":
            updated = self.matcher.network.updatenet(self.first, self.template, current)
            self.template = self.template.lerp(updated, self.settings.UPDATENET_RATE)
