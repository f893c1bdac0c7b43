"""Removing the difference between the network's idea of the target's box and the user's."""

from dataclasses import replace

import numpy as np
from fvcore.common.config import CfgNode

from .appearance import Appearance
from .matcher import Response
from .proposals import best_match

_LARGEST = 0.2


class Calibration:
    """The network's error on the first frame, where the answer is known.

    Each frame's box sets the next frame's anchor and template, so an error left in would add up.
    """

    def __init__(self, appearance: Appearance, cfg: CfgNode, frame: np.ndarray, box: np.ndarray) -> None:
        self.shift, self.growth = np.zeros(2), np.ones(2)
        if cfg.SEARCH.CALIBRATE:
            matcher, size = appearance.matcher, box[2:]
            half_cell = matcher.window(box).scale * matcher.grid.stride / 2
            places = [box + np.append(half_cell * step, (0, 0)) for step in ((0, 0), (1, 0), (0, 1), (1, 1))]
            responses = matcher.answer(frame, [appearance.query(place) for place in places])
            found = np.mean([best_match(response, size, cfg).box for response in responses], 0)
            self.shift = ((found[:2] - box[:2]) / size).clip(-_LARGEST, _LARGEST)
            self.growth = (found[2:] / size).clip(1 - _LARGEST, 1 + _LARGEST)

    def __call__(self, response: Response) -> Response:
        sizes = response.boxes[:, 2:] / self.growth
        return replace(response, boxes=np.hstack([response.boxes[:, :2] - sizes * self.shift, sizes]))
