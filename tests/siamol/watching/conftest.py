"""Ships as coloured boxes on rippled water, and a detector that finds them by their colours."""

import cv2
import numpy as np
import pytest

from siamol import AutoTracker

HULLS = {"red": (200, 40, 30), "green": (30, 170, 60), "yellow": (230, 210, 40), "house": (190, 60, 200)}
_rng = np.random.default_rng(0)
WATER = cv2.resize(_rng.integers(60, 110, (60, 40, 1), np.uint8).repeat(3, 2), (480, 240))


class Harbour:
    """Stands in for the camera and for the detector."""

    def __init__(self):
        self.network, self.default_threshold, self.runs = self, 0.4, 0
        self.scores = dict.fromkeys(HULLS, 2.0) | {"house": 1.1}

    def picture(self, pier=None, **boxes):
        """Later ships lie in front. `pier` hides those columns."""
        frame = WATER.copy()
        for name, (x, y, w, h) in boxes.items():
            cv2.rectangle(frame, (round(x), round(y), w, h), HULLS[name], cv2.FILLED)
            for step in (0.15, 0.3, 0.7):
                cv2.circle(
                    frame, (round(x + step * w), round(y + h * (0.3 + step / 2))), h // 6, (250,) * 3, -1
                )
        if pier:
            frame[:, slice(*pier)] = 140
        return frame

    def small(self, frame_size):
        return 0

    def __call__(self, frame, regions=None, large=True):
        self.runs += 1
        found = {
            name: cv2.boundingRect(cv2.inRange(frame, np.subtract(hull, 25), np.add(hull, 25)))
            for name, hull in HULLS.items()
        }
        found = {name: box for name, box in found.items() if min(box[2:]) > 10 and self.scores[name]}
        boxes = np.reshape([(x, y, x + w, y + h) for x, y, w, h in found.values()], (-1, 4))
        return boxes.astype(float), np.array([self.scores[name] for name in found])


@pytest.fixture
def harbour(monkeypatch):
    harbour = Harbour()
    monkeypatch.setattr("siamol.tracking.tracker.Lookout", lambda *_: harbour)
    return harbour


@pytest.fixture
def auto(harbour):
    return AutoTracker(device="cpu")
