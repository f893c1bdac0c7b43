"""Where the detector looks closely. A whole large frame takes four times as long as all else in a look."""

from collections.abc import Sequence

import numpy as np

from .tracks import Track

_BANDS, _ROUND = 6, 1.8  # into which the frame's rows are divided, and the seconds in which each has its turn
_TRIAL = 5  # looks for which a candidate is looked at every time


class Rounds:
    """Small things are looked for around the known ones, and in the bands of the frame whose turn it is."""

    def __init__(self) -> None:
        self._turn = -np.inf  # how many bands have had theirs

    def plan(
        self, now: float, tracks: Sequence[Track], frame_size: np.ndarray, small: float
    ) -> tuple[np.ndarray | None, list[Track]]:
        """The regions, or None for the whole frame; and the tracks that this look can tell about."""
        before, self._turn = self._turn, int(now * _BANDS / _ROUND)
        if not small or self._turn - before >= _BANDS:
            return None, list(tracks)
        width, height = frame_size / (1, _BANDS)
        tops = height * (np.arange(before, self._turn) % _BANDS)
        regions, seen = [(0, top, width, top + height) for top in tops], []
        for track in tracks:
            course = track.course
            box = course.box + np.outer((-1, 1), np.minimum(2 * course.doubt, course.size / 2 + 8)).ravel()
            due = ((tops <= box[1::2].mean()) & (box[1::2].mean() < tops + height)).any()
            if course.size.max() >= small:
                seen.append(track)
            elif track.id or due or track.evidence.looks < _TRIAL:
                seen.append(track)
                regions += [box] * (not ((tops <= box[1]) & (box[3] <= tops + height)).any())
        return np.reshape(regions, (-1, 4)), seen
