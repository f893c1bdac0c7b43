"""The 8-bit greys that a network sees, from levels: uint8 thirds of a decibel, with 0 for no data."""

import math

import cv2
import numpy as np

from ..geography.water import LEVELS_PER_DB

SEA_GREY = 25.0  # the sea's median, as in SSDD
SEA_LEVEL = 105  # which leaves 50 dB above it
LEVEL_RATIO = math.log(10) / 20 / LEVELS_PER_DB  # the logarithm of one level's step in amplitude
_KNEE = 100.0  # 12 dB above the sea
_AMPLITUDES = SEA_GREY * np.exp((np.arange(256) - SEA_LEVEL) * LEVEL_RATIO)
WHITE = int(np.argmax(_AMPLITUDES > 254.5))  # the level of an 8-bit picture's white


def widened(amplitude: np.ndarray) -> np.ndarray:
    """Amplitude up to the knee, which keeps faint boats bright, and its logarithm from there to white."""
    above = np.log(np.maximum(amplitude, _KNEE) / _KNEE) / math.log(_AMPLITUDES[-1] / _KNEE)
    return np.asarray(np.minimum(amplitude, _KNEE) + (255 - _KNEE) * above)


_TABLES = [np.rint(greys).clip(0, 255).astype(np.uint8) for greys in (_AMPLITUDES, widened(_AMPLITUDES))]


def to_grey(levels: np.ndarray, wide: bool = False, out: np.ndarray | None = None) -> np.ndarray:
    """Amplitude that is clipped 20 dB above the sea or else `widened`, with no data black."""
    return cv2.LUT(levels, _TABLES[wide], out)
