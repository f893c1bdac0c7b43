"""A picture as another camera would show it, in other light and weather."""

import cv2
import numpy as np
from numpy.random import Generator

_LEVELS = np.linspace(0, 1, 256)[:, None]


def other_camera(image: np.ndarray, rng: Generator) -> np.ndarray:
    """`image` has three channels."""
    saturation = 0.0 if rng.random() < 0.06 else rng.uniform(0.5, 1.5)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    image = cv2.transform(image, rng.permutation(mixing) if rng.random() < 0.08 else mixing)
    image = cv2.LUT(image, _tones(rng))
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    if rng.random() < 0.12:
        noise = rng.standard_normal((*image.shape[:2], 1), np.float32) * rng.uniform(2, 8)
        image = (image + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        _, packed = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))))
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return image


def _tones(rng: Generator) -> np.ndarray:
    """A table for each channel: exposure, a colour cast, and now and then haze or dusk."""
    tones = _LEVELS ** np.exp(rng.normal(0, 0.25)) * np.exp(rng.normal(0, 0.18) + rng.normal(0, 0.06, 3))
    if (weather := rng.random()) < 0.2:
        tones += rng.uniform(0.1, 0.55) * (rng.uniform(0.5, 0.9) - tones)
    elif weather < 0.3:
        tones = tones ** rng.uniform(1, 1.7) * rng.uniform(0.35, 0.8) * np.exp(rng.normal(0, 0.12, 3))
    return (255 * tones).clip(0, 255).astype(np.uint8)[None]
