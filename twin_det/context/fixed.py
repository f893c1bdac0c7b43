"""Things that are at one place pass after pass: turbines, platforms, buoys and wrecks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..detections import FIXED, GHOST, MATCHED, Detections
from ..files.times import from_iso

_RADIUS_M = 40.0  # a ship at anchor swings through several times this
_PASSES, _DAYS, _SHARE = (
    3,
    14,
    0.6,
)  # in at least so many passes, over so long, and of those that showed the place
_SAME_PASS, _SAME_ORBIT = 1200, 2 * 3600  # seconds; and seconds of the day
_LENGTHS = 25.0, 0.2  # how far lengths may differ: in metres, or as a share


def mark_fixed(results: Sequence[Detections]) -> None:
    """Sets `status` in place. Scenes without a place or a time take no part, and a vessel stays matched.

    A tower leans towards the radar, so only passes from the same side, at the same time of day, are counted.
    """
    scenes = [result for result in results if result.time and result.footprint]
    times = np.array([from_iso(str(scene.time)) for scene in scenes])
    if len(scenes) < _PASSES or np.ptp(times) < _DAYS * 86400:
        return
    from scipy.spatial import KDTree

    ships = [
        (n, i)
        for n, scene in enumerate(scenes)
        for i, s in enumerate(scene)
        if s.status not in (MATCHED, GHOST)
    ]
    if not ships:
        return
    owners = np.array(ships)[:, 0]
    lon, lat, lengths = np.array(
        [(s.lon, s.lat, s.length_m) for s in (scenes[n][i] for n, i in ships)], float
    ).T
    points, passes = _in_space(lon, lat), _passes(times)
    tree, fixed = KDTree(points), np.zeros(len(ships), bool)
    for ship in np.flatnonzero(tree.query_ball_point(points, _RADIUS_M, return_length=True) >= _PASSES):
        if fixed[ship]:
            continue
        near = np.array(tree.query_ball_point(points[ship], 2 * _RADIUS_M))
        middle = np.median(points[near], 0)
        away = np.linalg.norm(points[near] - middle, axis=1)
        alike = np.abs((times - times[owners[ship]] + 43200) % 86400 - 43200) < _SAME_ORBIT
        usual = np.median(lengths[near])
        sized = np.abs(lengths[near] - usual) <= max(_LENGTHS[0], _LENGTHS[1] * usual)
        seen = owners[near[sized & (away <= _RADIUS_M) & alike[owners[near]]]]
        if len(set(passes[seen])) < _PASSES or np.ptp(times[seen]) < _DAYS * 86400:
            continue
        # It may have been built, or taken away, at any time.
        during = alike & (times >= times[seen].min()) & (times <= times[seen].max())
        shown = {passes[n] for n in np.flatnonzero(during) if _shows(scenes[n], lon[ship], lat[ship])}
        # In a long archive, a few passes in a row agree by chance.
        needed = _SHARE * max(len(shown), _PASSES + np.log2(max(alike.sum() / _PASSES, 1)) * 2)
        if len(set(passes[seen])) >= needed:
            around = np.array(tree.query_ball_point(middle, 2 * _RADIUS_M))
            around = around[np.argsort(np.linalg.norm(points[around] - middle, axis=1))]
            fixed[around[np.unique(owners[around], return_index=True)[1]]] = True  # not a boat beside it
    for n, i in np.array(ships)[fixed]:
        scenes[n][i] = replace(scenes[n][i], status=FIXED)


def _passes(times: np.ndarray) -> np.ndarray:
    """A number for each scene, which the tiles and frames of one pass share."""
    order, numbers = np.argsort(times), np.empty(len(times), int)
    numbers[order] = (np.diff(times[order], prepend=-np.inf) > _SAME_PASS).cumsum()
    return numbers


def _in_space(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(lon), np.radians(lat)
    return 6_371e3 * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def _shows(scene: Detections, lon: float, lat: float) -> bool:
    corners = _in_space(*np.array(scene.footprint).T)
    sides = np.cross(corners, np.roll(corners, 1, 0)) @ (
        point := _in_space(np.array([lon]), np.array([lat]))[0]
    )
    return bool(abs(np.sign(sides).sum()) == len(sides) and corners[0] @ point > 0)
