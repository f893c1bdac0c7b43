"""Where and when the detector looks in a large frame, the whole of which would cost more than all else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..tracking.clock import lasted
from .tracks import Track

_BANDS = 4  # into which the frame's rows are divided
_ROUND = 2.5  # periods of the detector, after which a round is due


class Plan(NamedTuple):
    regions: np.ndarray | None  # in which to look for small ships. None is everywhere
    large: bool  # whether to look for the others
    tracks: list[Track]  # that the look can tell about


class Rounds:
    """A round takes in large ships, the known small ones, and the band of the frame whose turn it is.

    Between rounds, only tracks that are in question are looked at.
    """

    def __init__(self, period: float) -> None:
        self._period, self._last, self._turn = _ROUND * period, -np.inf, 0

    def plan(self, now: float, tracks: Sequence[Track], frame_size: np.ndarray, small: float) -> Plan:
        """`small` is the length under which a ship needs a region."""
        if not small or now - self._last >= _BANDS * self._period:
            self._last = now
            return Plan(None, True, list(tracks))
        width, height = frame_size / (1, _BANDS)
        due, tops = lasted(now - self._last, self._period), np.zeros(0)
        if due:
            turns = self._turn + np.arange(max(int((now - self._last) / self._period), 1))
            tops, self._last, self._turn = height * (turns % _BANDS), now, turns[-1] + 1
        large = due or any(track.course.size.max() >= small and track.in_question for track in tracks)
        regions, seen = [(0, top, width, top + height) for top in tops], []
        for track in tracks:
            course = track.course
            box = course.box + np.outer((-1, 1), np.minimum(2 * course.doubt, course.size / 2 + 8)).ravel()
            on_a_band = ((tops <= box[1::2].mean()) & (box[1::2].mean() < tops + height)).any()
            if course.size.max() >= small:
                seen += [track] * large
            elif track.in_question or on_a_band or (due and track.id):
                seen.append(track)
                regions += [box] * (not ((tops <= box[1]) & (box[3] <= tops + height)).any())
        return Plan(np.reshape(regions, (-1, 4)), large, seen)
