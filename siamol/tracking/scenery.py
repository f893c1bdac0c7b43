"""What was in the picture before. A thing that stood there while a ship sailed elsewhere is not that ship."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import Crop

_PATCH, _CONTEXT = 24, 1.15  # a patch's side in its own pixels, and as a share of the box
_ALIKE, _STAYED = 0.8, 0.55  # correlations
_BUSY = 5.0  # the standard deviation of a shore's detail, in grey levels
_GLANCE, _GLANCED_SIDE = 8, 400  # pixels across a target in a glance at the frame, and the most across that
_CELL, _SLACK = 14, 3  # pixels along a box in its surroundings, and by which the box may be misplaced
_RING, _BLANK = 4, 1.4  # sides of the surroundings and of their blank, in boxes


@dataclass(frozen=True, eq=False)
class Snapshot:
    frame: np.ndarray
    time: float

    def place_of(
        self, frame: np.ndarray, box: np.ndarray, shift: np.ndarray, reach: float
    ) -> np.ndarray | None:
        """Where this snapshot shows what `frame` has in `box`, if that is within `reach` of its own size.

        `shift` is how far the camera has moved the picture since.
        """
        scale, margin = box[2:] * _CONTEXT / _PATCH, max(round(reach * _PATCH), 1)
        window = Crop(box[:2] - shift, scale, _PATCH + 2 * margin)
        patch = Crop(box[:2], scale, _PATCH).pixels(frame)
        scores = cv2.matchTemplate(_detail(window.pixels(self.frame)), _detail(patch), cv2.TM_CCOEFF_NORMED)
        _, best, _, place = cv2.minMaxLoc(scores)
        return (
            np.append(window.centre + np.subtract(place, margin) * scale, box[2:]) if best >= _ALIKE else None
        )

    def look_alikes(self, box: np.ndarray, frame: np.ndarray, scale: float, count: int) -> np.ndarray:
        """The centres of the places in `frame` that correlate best with this one's `box`, at that scale."""
        size = np.array(frame.shape[1::-1])
        step = max(scale * np.sqrt(box[2:].prod()) / _GLANCE, size.max() / _GLANCED_SIDE)  # in frame pixels
        sides = np.rint(1.4 * scale * box[2:] / step).clip(3).astype(int)
        small = np.rint(size / step).clip(1).astype(int)
        if (sides > small).any():
            return np.empty((0, 2))
        patch = cv2.resize(
            Crop(box[:2], 1.4 * box[2:] / 32, 32).pixels(self.frame),
            sides.tolist(),
            interpolation=cv2.INTER_AREA,
        )
        picture = cv2.resize(cv2.resize(frame, (2 * small).tolist()), small.tolist())
        # The patch's own variance is added, or any faint ripple of the right shape would do.
        scores: np.ndarray = cv2.matchTemplate(picture, patch, cv2.TM_CCOEFF)
        scores /= np.sqrt(
            _variance(picture, sides)[: len(scores), : scores.shape[1]] + patch.reshape(-1, 3).var(0).sum()
        )
        places = []
        for _ in range(count):
            place = np.array(cv2.minMaxLoc(scores)[3])
            cv2.rectangle(scores, (place - sides).tolist(), (place + sides).tolist(), (-1e9,), cv2.FILLED)
            places.append((place + sides / 2) * size / small)
        return np.array(places)


def _variance(picture: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Of the window whose corner is at each pixel, summed over the channels."""
    squares = cv2.sqrBoxFilter(picture, cv2.CV_32F, sides.tolist(), anchor=(0, 0))
    means = cv2.boxFilter(picture, cv2.CV_32F, sides.tolist(), anchor=(0, 0))
    return np.asarray(cv2.transform(squares - means**2, np.ones((1, 3)))).clip(0) + 1


def surroundings(frame: np.ndarray, box: np.ndarray) -> np.ndarray:
    """What lies around a box, with the box itself left blank."""
    detail = _detail(Crop(box[:2], box[2:] / _CELL, _RING * _CELL).pixels(frame))
    middle = slice(round(_CELL * (_RING - _BLANK) / 2), round(_CELL * (_RING + _BLANK) / 2))
    detail -= detail.mean()
    detail[middle, middle] = 0
    return detail


def has_moved(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a thing with these two `surroundings` has left the first. A house's go with it, in any pan."""
    return _likeness(before, after) < _STAYED


def is_ashore(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether they are the same, and busy. Smooth water and a boat's own wake look the same too."""
    return bool(after.std() > _BUSY) and _likeness(before, after) > _ALIKE


def is_other_shore(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether busy `surroundings` have taken the place of others."""
    return bool(after.std() > _BUSY) and has_moved(before, after)


def _likeness(before: np.ndarray, after: np.ndarray) -> float:
    inner = before[_SLACK:-_SLACK, _SLACK:-_SLACK]
    return float(cv2.matchTemplate(after, inner, cv2.TM_CCOEFF_NORMED).max())


def _detail(pixels: np.ndarray) -> np.ndarray:
    """Without each row's level, since a shore or a horizon makes any two patches on it alike."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey, (3, 3), 0) - 0.8 * cv2.blur(grey, (11, 1))
