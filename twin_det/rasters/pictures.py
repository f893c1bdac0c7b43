"""8-bit pictures that were stretched for the eye."""

import numpy as np

from ..files.images import to_grey as without_colour
from .greys import to_grey
from .radiometry import Radiometry

_WINDOW, _WINDOWS = 32, 8  # their side, and the most along each axis
_ALIKE = 1.5  # a window that is brighter than the darkest by more than this may be land
_DARK, _BRIGHT = 45, 100  # a sea under the first is left alone, and one over the second never is


def calibrate_picture(pixels: np.ndarray) -> np.ndarray:
    """A picture of amplitude on a dark sea is left as it is. One in decibels, or stretched, is not."""
    tops, lefts = (np.linspace(0, max(side - _WINDOW, 0), _WINDOWS).astype(int) for side in pixels.shape[:2])
    windows = [without_colour(pixels[y : y + _WINDOW, x : x + _WINDOW]) for y in tops for x in lefts]
    means = np.array([window.sum() / (np.count_nonzero(window) or np.nan) for window in windows])
    darkest = np.fmin.reduce(means)
    if not darkest >= _DARK:
        return pixels
    sea = [window for window, mean in zip(windows, means, strict=True) if mean <= _ALIKE * darkest]
    radiometry = Radiometry(sea, pixels.dtype)
    if not radiometry.speckled or not (
        radiometry.logarithmic or radiometry.drowned or radiometry.sea > _BRIGHT
    ):
        return pixels
    return to_grey(radiometry.levels(without_colour(pixels)))
