"""Where a target should be, from where it has been."""

from collections import deque
from collections.abc import Callable

import numpy as np

from .clock import FRAME, LONGEST_STEP

_FOR_VELOCITY, _FOR_SCATTER = 5, 12  # the frames that it takes to tell them
_FASTEST = 2.5  # how many times its last speed a hidden target may have gone
_BRISK = 0.375  # of its own size in a second
_LEAP = 0.5  # of its own size, between two positions
_SLOWEST_PACE = 0.125


class Motion:
    """A straight line through the positions of `memory` frames of 1/25 s. With 1, the target stays put.

    A slow target's positions are kept further apart in time, so that its line is as long as a fast one's.
    """

    def __init__(self, time: float, position: np.ndarray, memory: int) -> None:
        self.last = time, *position
        self.history, self.frames, self.memory = deque([self.last]), deque([1]), memory
        self.velocity = np.zeros(2)  # in pixels a second
        self.scatter = np.inf  # how far the positions lie from the line, in pixels
        self.pace = 1.0  # 1 for a brisk target, and less for a slow one

    def anew(self, time: float, position: np.ndarray, same_course: bool) -> "Motion":
        """A line from here. On the `same_course`, the old one's measures serve until it has its own."""
        motion = Motion(time, position, self.memory)
        if same_course:
            motion.velocity, motion.scatter = self.velocity, self.scatter
        return motion

    def record(self, time: float, box: np.ndarray) -> None:
        self.last = time, *box[:2]
        frames = (time - self.history[-1][0]) * self.pace / FRAME
        if frames < 0.7:
            return
        self.history.append(self.last)
        self.frames.append(round(min(frames, LONGEST_STEP / FRAME)))
        while sum(self.frames) > self.memory and len(self.frames) > 1:
            self.history.popleft()
            self.frames.popleft()
        self._fit(box)

    def steady_camera(self, shift: Callable[[np.ndarray], np.ndarray], box: np.ndarray) -> None:
        """Move the positions by how far the picture has moved since each of their times."""
        rows = np.array([*self.history, self.last])
        if (shifts := shift(rows[:, 0])).any():
            rows[:, 1:] += shifts
            *history, self.last = map(tuple, rows)
            self.history = deque(history)
            self._fit(box)

    def _fit(self, box: np.ndarray) -> None:
        if sum(self.frames) < _FOR_VELOCITY or len(self.history) < 2:
            return
        rows = np.array(self.history)
        rows -= rows.mean(0)
        times, positions = rows[:, 0], rows[:, 1:]
        velocity = times @ positions / (times @ times)
        errors = ((positions - np.outer(times, velocity)) ** 2).mean(0)
        # A line that explains little of the movement, as with a shaking camera, is not followed far.
        self.velocity = velocity * (1 - errors / (positions.var(0) + 1e-9)).clip(0)
        if len(rows) < _FOR_VELOCITY and (np.abs(np.diff(positions, axis=0)) > _LEAP * box[2:]).any():
            self.velocity = np.zeros(2)  # so few positions lie on a line by chance, even a leaping target's
        if sum(self.frames) >= _FOR_SCATTER:
            self.scatter = float(np.sqrt(errors.sum()))
            travel = np.linalg.norm(np.ptp(positions, axis=0) / box[2:])
            self.pace = float(np.clip(travel / np.ptp(times) / _BRISK, _SLOWEST_PACE, 1))

    def predict(self, time: float) -> np.ndarray:
        return np.array(self.last[1:]) + self.velocity * (time - self.last[0])

    def on_course(self, box: np.ndarray, time: float) -> bool:
        """Whether the box lies on the target's line, as it would if only its speed had changed."""
        start = np.array(self.last[1:])
        ahead, offset = _FASTEST * (self.predict(time) - start) / box[2:], (box[:2] - start) / box[2:]
        nearest = ahead * np.clip(offset @ ahead / (ahead @ ahead + 1e-9), 0, 1)
        return bool(np.linalg.norm(offset - nearest) < 0.6 + 0.1 * np.linalg.norm(nearest))
