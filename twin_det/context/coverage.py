"""Whether AIS would have heard a ship at a place and time. Places are x + iy, in metres."""

import numpy as np
from scipy.spatial import KDTree

_HEARING_M = 20e3  # within which a report shows that a receiver was listening
_AROUND, _CLOSE = 900.0, 180.0  # seconds. A ship at anchor reports every 180
_EDGE_M = 1000.0


def covered(reports: np.ndarray, heard: np.ndarray, places: np.ndarray, time: float) -> np.ndarray:
    """For each of `places`. The `reports` were at `heard`.

    Reports must come from near the place, before and after `time`, or close to it and for long enough that
    every ship has had its turn. And the place must be within their bounds, since files are cut to areas.
    """
    if not len(reports):
        return np.zeros(len(places), bool)
    points, age = np.column_stack([places.real, places.imag]), reports["time"] - time

    def any_near(which: np.ndarray) -> np.ndarray:
        cells = np.unique(np.round(heard[which], -2))
        tree = KDTree(np.column_stack([cells.real, cells.imag]))
        return np.asarray(np.isfinite(tree.query(points, distance_upper_bound=_HEARING_M)[0]))

    recent = np.abs(age) <= _AROUND
    if not recent.any() or np.ptp(age[recent]) < _CLOSE:
        return np.zeros(len(places), bool)
    listening = any_near(np.abs(age) <= _CLOSE) | (
        any_near(recent & (age < 0)) & any_near(recent & (age > 0))
    )
    # The fewer the vessels, the further from the outermost one the file's edge may lie.
    margin = max(3 * _HEARING_M / (len(np.unique(reports["mmsi"])) + 2), _EDGE_M)
    low, high = np.array([heard.real.min(), heard.imag.min()]), np.array([heard.real.max(), heard.imag.max()])
    return np.asarray(listening & ((points >= low - margin) & (points <= high + margin)).all(1))
