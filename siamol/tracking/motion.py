"""Where a target should be, from where it has been."""

from collections import deque

import numpy as np


class Motion:
    """A straight line through the last `memory` positions. With a memory of 1, the target stays put."""

    def __init__(self, time: int, position: np.ndarray, memory: int) -> None:
        self.history = deque([(time, *position)], maxlen=memory)
        self.velocity = np.zeros(2)
        self.scatter = np.inf  # how far the positions lie from the line, in pixels

    def record(self, time: int, position: np.ndarray) -> None:
        self.history.append((time, *position))
        if len(self.history) < 5:
            return
        rows = np.array(self.history)
        rows -= rows.mean(0)
        times, positions = rows[:, 0], rows[:, 1:]
        velocity = times @ positions / (times @ times)
        errors = ((positions - np.outer(times, velocity)) ** 2).mean(0)
        # A line that explains little of the movement, as with a shaking camera, is not followed far.
        self.velocity = velocity * (1 - errors / (positions.var(0) + 1e-9)).clip(0)
        self.scatter = float(np.sqrt(errors.sum()))

    def predict(self, time: int) -> np.ndarray:
        last, *position = self.history[-1]
        return np.array(position) + self.velocity * (time - last)
