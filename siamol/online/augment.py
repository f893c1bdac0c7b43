"""The 30 samples that the classifier starts from: 23 changed crops, and 7 dropouts of the first."""

import cv2
import numpy as np

_SHIFTS = [(1, 1), (-1, 1), (1, -1), (-1, -1)]
_BLURS = [(2, 0.2), (0.2, 2), (3, 1), (1, 3), (2, 2)]
_ANGLES = [5, -5, 10, -10, 20, -20, 30, -30, 45, -45, 60, -60]
_DROPOUTS, _DROPOUT_RATE = 7, 0.2


def changed_crops(crop: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Variants of a crop that is centred on the target, and where the target's centre is in each."""
    side = len(crop)
    sources = [(crop, 0)] * (1 + len(_SHIFTS)) + [(cv2.flip(crop, 1), 0)]
    sources += [(cv2.GaussianBlur(crop, (0, 0), x, sigmaY=y), 0) for x, y in _BLURS]
    sources += [(crop, angle) for angle in _ANGLES]
    # Every variant is moved a little, so that the filter meets the target at any phase of the feature grid.
    centres = np.random.default_rng(0).uniform(-side / 10, side / 10, (len(sources), 2)).round()
    centres[: 1 + len(_SHIFTS)] = np.array([(0, 0), *_SHIFTS]) * (side // 5)
    crops = []
    for (source, angle), centre in zip(sources, centres, strict=True):
        matrix: np.ndarray = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, angle, 1)
        matrix[:, 2] += centre
        crops.append(cv2.warpAffine(source, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE))
    return crops, centres


def with_dropouts(features: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Append copies of the first of the (N, H, W, C) features that lack some channels."""
    kept = np.random.default_rng(0).random((_DROPOUTS, 1, 1, features.shape[3])) > _DROPOUT_RATE
    dropped = features[:1] * kept / (1 - _DROPOUT_RATE)
    return np.concatenate([features, dropped]), np.concatenate([centres, centres[[0] * _DROPOUTS]])
