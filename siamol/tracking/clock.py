"""The time between frames, in seconds."""

import math

from twin_det.files.errors import InputError

FRAME = 1 / 25  # the step between frames that come with no time, and the one that rates per frame are for
LONGEST_STEP = 4 * FRAME  # the most time that one frame is evidence for
_OUTAGE = 10  # times the step before it, from which a step is a break in the pictures


def lasted(duration: float, limit: float) -> bool:
    """Whether it is over the limit, by more than the rounding of a sum of steps."""
    return duration > limit + 1e-6


class Clock:
    """`step` is the time since the frame before, and `now` since the first.

    Rounded, they are the same whatever moment times count from.
    """

    def __init__(self) -> None:
        self.step, self.broken, self.now = FRAME, False, 0.0
        self._given: float | None = None
        self._usual = math.inf

    def set(self, time: float | None) -> None:
        """Say when the current frame was taken."""
        if time is not None and not math.isfinite(time):
            raise InputError(f"a frame's time must be a finite number of seconds, not {time}")
        if time is not None and self._given is not None and time < self._given:
            raise InputError(f"a frame's time must not go back, but {time:g} s follows {self._given:g} s")
        self._given = self._given if time is None else time

    def advance(self, time: float | None) -> None:
        before = self._given
        self.set(time)
        self.step = FRAME if time is None or before is None else round(time - before, 6)
        self.now += self.step
        self.broken, self._usual = self.step > _OUTAGE * self._usual, max(self.step, FRAME)
