"""The samples that the classifier starts from. ATOM has 30: 23 changed crops, and 7 dropouts of the first."""

from typing import NamedTuple

import cv2
import numpy as np


class _Change(NamedTuple):
    shift: tuple[int, int] | None = None  # in fifths of the crop
    flip: bool = False
    blur: tuple[float, float] | None = None
    angle: float = 0


def _turns(*angles: float) -> list[_Change]:
    return [_Change(angle=sign * angle) for angle in angles for sign in (1, -1)]


# Each kind comes early, so that a few are as varied as they can be.
_CHANGES = [
    *(_Change((0, 0)), _Change(flip=True), _Change(blur=(2, 2)), *_turns(20), _Change((1, 1))),
    *(_Change((-1, -1)), _Change(blur=(3, 1)), *_turns(10, 45), _Change(blur=(1, 3))),
    *(_Change((-1, 1)), _Change((1, -1)), _Change(blur=(2, 0.2)), _Change(blur=(0.2, 2)), *_turns(30, 5, 60)),
]
_DROPOUTS, _DROPOUT_RATE = 7 / len(_CHANGES), 0.2  # for each crop, and of the channels


def changed_crops(crop: np.ndarray, count: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Variants of a crop that is centred on the target, and where the target's centre is in each."""
    side, crops = len(crop), []
    # Every variant is moved a little, so that the filter meets the target at any phase of the feature grid.
    centres = np.random.default_rng(0).uniform(-side / 10, side / 10, (count, 2)).round()
    for (shift, flip, blur, angle), centre in zip(_CHANGES[:count], centres, strict=True):
        if shift:
            centre[:] = np.multiply(shift, side // 5)
        source = cv2.flip(crop, 1) if flip else crop
        source = cv2.GaussianBlur(source, (0, 0), blur[0], sigmaY=blur[1]) if blur else source
        matrix: np.ndarray = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, angle, 1)
        matrix[:, 2] += centre
        crops.append(cv2.warpAffine(source, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE))
    return crops, centres


def with_dropouts(features: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Append copies of the first of the (N, H, W, C) features that lack some channels."""
    count = round(_DROPOUTS * len(features))
    kept = np.random.default_rng(0).random((count, 1, 1, features.shape[3])) > _DROPOUT_RATE
    dropped = features[:1] * kept / (1 - _DROPOUT_RATE)
    return np.concatenate([features, dropped]), np.concatenate([centres, centres[[0] * count]])
