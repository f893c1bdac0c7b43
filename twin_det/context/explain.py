"""The last stage: each detection's id and time, and what AIS and the radar's geometry say of it."""

import hashlib
from dataclasses import replace
from itertools import count
from pathlib import PurePath
from typing import TYPE_CHECKING, cast

import numpy as np

from ..detections import Detections, Ship
from ..files.errors import InputError
from ..files.times import iso
from ..rasters.acquisition import Acquisition
from ..rasters.scenes import Scene

if TYPE_CHECKING:
    from ..rasters.calibrated import CalibratedScene
    from .reports import AisFiles

_LETTERS = "bcdfghjkmnpqrstvwxyz"  # with no vowels or digits, an id is never a word, a number or a date


def explain(
    result: Detections, scene: Scene, taken: Acquisition | None, ais: "AisFiles | None"
) -> Detections:
    ships = list(result)
    if taken:
        times = taken.at(np.array([ship.y + ship.h / 2 for ship in ships]) / scene.height)
        ships, result.time = (
            [replace(s, time=iso(t)) for s, t in zip(ships, times, strict=True)],
            iso(taken.middle),
        )
    if scene.geo:
        pixels = cast("CalibratedScene", scene)
        result.footprint = scene.geo.lonlat(
            np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * scene.geo.size
        ).tolist()
        if ais and taken:
            from .ais import Pass, beside_ais

            ships, unseen, reports = beside_ais(ships, Pass(scene.geo, taken), ais, pixels.searched)
            result.undetected = [replace(ship, id=_id(result.source, ship.mmsi)) for ship in unseen]
            result.notes += ["the AIS has no report near it within an hour"] * (not len(reports.rows))
            result.notes += [f"{reports.unread} rows of the AIS could not be read"] * bool(reports.unread)
        if taken and taken.swath:
            from .ghosts import mark_ghosts

            ships = mark_ghosts(ships, taken.swath, scene.geo.pixel_m, pixels.peak_db)
    result[:] = [replace(ship, id=_id(result.source, _middle(ship))) for ship in ships]
    make_ids_unique([result])
    return result


def check_for_ais(name: str, scene: Scene, taken: Acquisition | None) -> None:
    if not scene.geo:
        raise InputError(f"{name}: has no georeferencing, so AIS cannot be placed on it")
    if not taken:
        raise InputError(f"{name}: neither its metadata nor its name says when it was taken; give --time")


def make_ids_unique(results: list[Detections]) -> None:
    """Scenes of one name in several folders may have ships at the same pixel. The later ones get a number."""
    taken: set[str | None] = set()
    for ships in (part for result in results for part in (result, result.undetected)):
        for index, ship in enumerate(ships):
            if ship.id in taken:
                names = (f"{ship.id}-{number}" for number in count(2))
                ships[index] = replace(ship, id=next(name for name in names if name not in taken))
            taken.add(ships[index].id)


def _middle(ship: Ship) -> tuple[int, int]:
    return round(ship.x + ship.w / 2), round(ship.y + ship.h / 2)


def _id(source: str, what: object) -> str:
    """Without the scene's folder and suffix, so that it stays when the file is moved or unzipped."""
    digest = hashlib.sha256(repr((PurePath(source).stem.removesuffix(".SAFE"), what)).encode()).digest()
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:10])
