"""Short clips of one object. The RPN learns from clips of two views, and UpdateNet from longer ones."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from detectron2.config import CfgNode
from torch.utils.data import IterableDataset

from ..geometry import PADDING, Zoom
from .objects import Collection, Sighting, Track
from .views import LOOK_SIZE, Layer, Painter, film


class Clip(NamedTuple):
    crops: np.ndarray  # (views, side, side, 3)
    boxes: np.ndarray  # (views, 4): the whole object, hidden parts included
    sizes: np.ndarray  # (views, 2): what a tracker would expect
    visible: np.ndarray  # (views,): the share of it that can be seen
    same: bool  # False where the last view shows another object


class Clips(IterableDataset):
    """An endless stream of clips, seeded from torch's generator.

    `memory` is the correlation between the looks of neighbouring views. With none, the views are a training
    pair: the object is far off centre, may be mirrored, and may be another object altogether.
    """

    def __init__(
        self, cfg: CfgNode, objects: Collection, zoom: Zoom, side: int, views: int = 2, memory: float = 0
    ) -> None:
        self.settings, self.objects, self.views, self.memory = cfg.SIAMOL.TRAIN, objects, views, memory
        self.painter = Painter(zoom, side, self.settings.SCALE_JITTER, self.settings.CACHED_IMAGES)
        self.shift: float = 8 if memory else self.settings.SHIFT
        self.negatives: float = 0 if memory else self.settings.NEGATIVE_PAIRS
        self.share = 0, 1  # a process takes every Nth clip: its rank, and N

    def __iter__(self) -> Iterator[Clip]:
        seed = int(torch.randint(2**62, ()))
        for number in count(*self.share):
            rng = np.random.default_rng([seed, number])
            while (clip := self._clip(rng)).boxes[:, 2:].min() < 6:
                pass
            yield clip

    def _clip(self, rng: np.random.Generator) -> Clip:
        track, kin = self.objects.draw(rng)
        sightings = self._sightings(track, rng)
        if len(track.sightings) == 1 and rng.random() < self.settings.PATCH_TARGETS:
            sightings = [self.painter.patch(sightings[0], rng)] * self.views
        same = kin is track or rng.random() >= self.negatives
        if not same:
            sightings[-1] = kin.sightings[0]
        rival = kin if same and kin is not track else None
        pasted = rng.random() < self.settings.PASTED_TARGETS
        mirror, grey = rng.random(2) < (0.5, 0.12)
        softness = max(0, rng.normal(0.3, 0.6))
        look, views = rng.normal(size=LOOK_SIZE), []
        for index, sighting in enumerate(sightings):
            look = self.memory * look + np.sqrt(1 - self.memory**2) * rng.normal(size=LOOK_SIZE)
            turned = mirror ^ (not self.memory and rng.random() < 0.04)
            target = self.painter.layer(sighting, look, rng.uniform(-self.shift, self.shift, 2), turned)
            occluded = index > 0 and rng.random() < self.settings.OCCLUDED_PAIRS * (1 - self.memory / 2)
            pixels, visible = self._compose(target, rival, pasted and bool(sighting.outline), occluded, rng)
            views.append((film(pixels, look, softness, grey), target.box(), target.expected, visible))
        crops, boxes, sizes, shares = zip(*views, strict=True)
        return Clip(np.stack(crops), np.array(boxes, "f"), np.array(sizes, "f"), np.array(shares, "f"), same)

    def _sightings(self, track: Track, rng: np.random.Generator) -> list[Sighting]:
        span = min(rng.integers(1, self.settings.FRAME_GAP + 1), len(track.sightings) - 1)
        start = rng.integers(len(track.sightings) - span)
        return [track.sightings[round(i)] for i in np.linspace(start, start + span, self.views)]

    def _compose(
        self, target: Layer, rival: Track | None, pasted: bool, occluded: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """The target among other things, and the share of it left in view."""
        box, pixels = target.box(), target.pixels
        if pasted:
            pixels = self.painter.ground(self.objects.draw(rng)[0].sightings[0], rng)
        if rival and rng.random() < (0.6 if pasted else 0.25):
            angle = rng.uniform(0, 2 * np.pi)
            beside = box[:2] + box[2:] * rng.uniform(0.4, 1.5) * np.array([np.cos(angle), np.sin(angle)])
            pixels = self._cut_out(rival, beside, 0, rng).over(pixels)
        pixels = target.over(pixels)
        if not occluded:
            return pixels, 1.0
        if rng.random() < 0.55:
            track = rival if rival and rng.random() < 0.7 else self.objects.draw(rng)[0]
            growth = float(rng.choice([0, rng.uniform(0, 0.9)]))
            at = box[:2] + box[2:] * rng.normal(0, (0.5 * np.exp(growth), 0.25))
            cover = self._cut_out(track, at, growth, rng)
        else:
            cover = self._band(target, rng)
        seen = np.minimum(target.mask, 255 - cover.mask).sum() / max(1, target.mask.sum())
        return cover.over(pixels), float(seen)

    def _cut_out(self, track: Track, at: np.ndarray, growth: float, rng: np.random.Generator) -> Layer:
        sighting = track.sightings[0]
        sighting = sighting if sighting.outline else self.painter.patch(sighting, rng)
        return self.painter.layer(sighting, rng.normal(size=LOOK_SIZE), at, rng.random() < 0.5, growth)

    def _band(self, target: Layer, rng: np.random.Generator) -> Layer:
        """A band across the crop, as a pier, a tree, a wall or the frame's edge makes."""
        side, box, axis = self.painter.side, target.box(), int(rng.random() < 0.2)
        pixels = self.painter.ground(self.objects.draw(rng)[0].sightings[0], rng)
        width = box[2 + axis] * np.exp(rng.uniform(-1.8, 0.8))
        if (plainness := rng.random()) < 0.15:
            pixels, width = np.full_like(pixels, PADDING), side
        elif plainness < 0.5:
            pixels = pixels // 4 + np.uint8(rng.integers(160))
        middle = box[axis] + rng.choice([-1, 1]) * max(0, width / 2 + box[2 + axis] * rng.uniform(-0.55, 0.4))
        mask = np.tile((np.abs(np.arange(side) - side / 2 - middle) < width / 2) * np.uint8(255), (side, 1))
        return Layer(pixels, mask.T.copy() if axis else mask, target.expected)
