"""Detections and AIS vessels, one to one. Places are x + iy, in metres east and north."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .vessels import Vessel

_DETECTED_M = 18.0  # the error of a detection's place
_REGISTRATION_M = 60.0  # and of the whole scene's, until matches have shown it
_TAILS = 5.0  # Student's degrees of freedom, for the place
_GATE = 7.0  # standard deviations
_DARK = 0.25  # the share of ships that is taken not to report
_SPARSEST = 1e-8  # dark ships in a square metre: one in 100 km²
_LENGTHS = 250.0  # metres over which a dark ship's length is spread


class View(NamedTuple):
    """The radar shows a moving ship against its own flight, by `delay` times the speed away from it."""

    flight: complex  # of length 1. The radar looks to its right
    delay: float  # seconds
    doubt: float  # of the delay, in seconds. With a `delay` of 0, the sign is unknown too
    timing: float  # the doubt of the moment, in seconds

    def shift(self, velocity: complex) -> complex:
        return -self.flight * self.delay * self.receding(velocity)

    def receding(self, velocity: complex) -> float:
        return (velocity / (-1j * self.flight)).real


class Seen(NamedTuple):
    places: np.ndarray
    lengths: np.ndarray
    axes: np.ndarray  # degrees clockwise from north
    pixel_m: float


class Matches(NamedTuple):
    vessels: np.ndarray  # each detection's, or -1
    doubtful: np.ndarray  # whether a vessel that has no detection may yet be this one


def match(seen: Seen, vessels: Sequence[Vessel], views: Sequence[View]) -> Matches:
    """The pairs that together are likeliest, against each detection being a dark ship."""
    if not len(seen.places) or not vessels:
        return Matches(np.full(len(seen.places), -1), np.zeros(len(seen.places), bool))
    expected = np.array([v.place + view.shift(v.velocity) for v, view in zip(vessels, views, strict=True)])
    first = _match(seen, vessels, views, expected, _REGISTRATION_M).vessels
    sure = np.flatnonzero((first >= 0) & (np.array([vessel.doubt for vessel in vessels])[first] < 50))
    if len(sure) < 5:
        return _match(seen, vessels, views, expected, _REGISTRATION_M)
    misses = seen.places[sure] - expected[first[sure]]
    offset = complex(np.median(misses.real), np.median(misses.imag))
    return _match(seen, vessels, views, expected + offset, _REGISTRATION_M / np.sqrt(len(sure)))


def _match(
    seen: Seen, vessels: Sequence[Vessel], views: Sequence[View], expected: np.ndarray, blur: float
) -> Matches:
    tree = KDTree(np.column_stack([seen.places.real, seen.places.imag]))
    density = _DARK * (tree.query_ball_point(tree.data, 2000, return_length=True) - 1) / (np.pi * 2000**2)
    pairs = []
    for number, (vessel, view, place) in enumerate(zip(vessels, views, expected, strict=True)):
        covariance = _covariance(vessel, view, np.hypot(blur, np.hypot(_DETECTED_M, seen.pixel_m)))
        near = np.array(
            tree.query_ball_point((place.real, place.imag), _GATE * np.sqrt(np.trace(covariance))), int
        )
        misses = tree.data[near] - (place.real, place.imag)
        squares = (misses @ np.linalg.inv(covariance) * misses).sum(1)
        by_place = (1 + squares / _TAILS) ** (-_TAILS / 2 - 1) / (
            2 * np.pi * np.sqrt(np.linalg.det(covariance))
        )
        likeness = _likeness(vessel, seen.lengths[near], seen.axes[near], seen.pixel_m)
        odds = np.log(by_place * likeness / (density[near] + _SPARSEST))
        pairs.append(
            np.column_stack([near, np.full(len(near), number), odds, (squares < 9) & (likeness > 0.5)])[
                squares < _GATE**2
            ]
        )
    ships, others, odds, plausible = np.concatenate(pairs).T
    ships, others = ships.astype(int), others.astype(int)
    chosen = best_pairs(ships[odds > 0], others[odds > 0], odds[odds > 0], len(seen.places), len(vessels))
    doubtful = np.zeros(len(seen.places), bool)
    doubtful[ships[(plausible > 0) & ~np.isin(others, chosen)]] = True
    return Matches(chosen, doubtful & (chosen < 0))


def _covariance(vessel: Vessel, view: View, least: float) -> np.ndarray:
    unknown_speed = 0.15 + 0.002 * vessel.silence * min(abs(vessel.velocity), 1)
    shifted = np.hypot(view.doubt * view.receding(vessel.velocity), (view.delay + view.doubt) * unknown_speed)
    spreads = np.array(
        [vessel.heading * vessel.doubt_along, view.flight * shifted, vessel.velocity * view.timing]
    )
    vectors = np.array([spreads.real, spreads.imag])
    return np.asarray((vessel.doubt**2 + least**2) * np.eye(2) + vectors @ vectors.T)


def _likeness(vessel: Vessel, lengths: np.ndarray, axes: np.ndarray, pixel_m: float) -> np.ndarray:
    """How much likelier these are of the vessel than of any ship. A length or an axis can be plain wrong."""
    likeness = np.ones(len(lengths))
    if np.isfinite(vessel.length):
        spread = 1.5 * pixel_m + 0.1 * vessel.length
        likeness *= 0.06 + 0.94 * _LENGTHS * _bell(lengths - vessel.length, spread)
    if vessel.heading:
        turn = (axes - np.degrees(np.arctan2(vessel.heading.real, vessel.heading.imag)) + 90) % 180 - 90
        spread = 6 + 400 * pixel_m / lengths.clip(1) ** 1.2 + vessel.silence / 40
        likeness *= np.where(spread < 45, 0.15 + 0.85 * 180 * _bell(turn, spread), 1)
    return np.asarray(np.nan_to_num(likeness, nan=1))


def _bell(miss: np.ndarray, spread: float | np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-((miss / spread) ** 2) / 2) / (spread * np.sqrt(2 * np.pi)))


def best_pairs(
    ships: np.ndarray, vessels: np.ndarray, odds: np.ndarray, count: int, others: int
) -> np.ndarray:
    """For each of `count` ships, its one of the `others` or -1, with the best sum of the pairs' `odds`.

    Each group that shares candidates is solved alone, so the work grows with the traffic and not its square.
    """
    graph = coo_array((odds, (ships, count + vessels)), (count + others,) * 2)
    groups, chosen = connected_components(graph, directed=False)[1][ships], np.full(count, -1)
    order = np.argsort(groups, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else ():
        (rows, i), (columns, j) = (np.unique(side[members], return_inverse=True) for side in (ships, vessels))
        table = np.zeros((len(rows), len(columns)))
        table[i, j] = odds[members]
        i, j = linear_sum_assignment(table, maximize=True)
        chosen[rows[i[table[i, j] > 0]]] = columns[j[table[i, j] > 0]]
    return chosen
