"""Detections against a checked list, matched one to one within 200 m as xView3 does."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely
from scipy.spatial import KDTree

from ..context.matching import best_pairs
from ..detections import GHOST, Detections
from ..files.errors import InputError
from ..geography.coastline import land_polygons
from ..geography.georeference import Georeference
from ..rasters.products import Source
from ..rasters.scenes import Greys, open_scene
from .marks import Mark
from .placing import boxes_of, claim, marks_of

if TYPE_CHECKING:
    from ..geography.masks import Exclusions

_WITHIN_M = 200.0
_LONGEST_M, _FAR_KM = 500.0, 10.0  # xView3 cuts lengths to the first
_SIZES = {
    "Under 25 m": (0, 25),
    "25 to 50 m": (25, 50),
    "50 to 100 m": (50, 100),
    "100 to 200 m": (100, 200),
    "Over 200 m": (200, np.inf),
}
_SHORES = {
    "Within 2 km of shore": (-np.inf, 2),
    "2 to 10 km out": (2, _FAR_KM),
    "Over 10 km out": (_FAR_KM, np.inf),
}
_OUTCOME = np.dtype(
    [("true", bool), ("found", bool), ("length", float), ("error", float), ("shore_km", float)]
)


def outcomes(
    truth: Path,
    marks: Sequence[Mark],
    sources: Sequence[Source],
    results: Sequence[Detections],
    exclusions: Callable[[], "Exclusions"],
) -> np.ndarray:
    """A row for each true ship, and for each detection that is none."""
    names, rows, claimed = [result.source for result in results], [], set[int]()
    for source, result in zip(sources, results, strict=True):
        own = [mark for mark in marks_of(marks, result.source, names) if mark.ship or mark.doubtful]
        with open_scene(source, Greys(), exclusions) as scene:
            geo, mask = scene.geo, scene.mask
        boxes = boxes_of(own, (result.width, result.height), geo)
        inside = np.isfinite(boxes).all(1)
        if mask:
            inside[inside] = mask.in_area((boxes[inside, :2] + boxes[inside, 2:]) / 2)
        own = [mark for mark, kept in zip(own, inside, strict=True) if kept]
        claim(own, claimed, truth)
        rows.append(_outcomes(own, boxes[inside], result, geo))
    if not (every := np.concatenate(rows))["true"].any():
        raise InputError(f"{truth}: has no ship in these scenes, by their names and places")
    return every


def _outcomes(
    marks: list[Mark], boxes: np.ndarray, result: Detections, geo: Georeference | None
) -> np.ndarray:
    ships = [ship for ship in result if ship.status != GHOST]
    true, found = (
        (boxes[:, :2] + boxes[:, 2:]) / 2,
        np.reshape([(s.x + s.w / 2, s.y + s.h / 2) for s in ships], (-1, 2)),
    )
    # A picture's pixels have no size, so a detection must lie on its ship.
    scale, reach = (
        (geo.pixel_m, np.full(len(marks), _WITHIN_M))
        if geo
        else (1, np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T) / 2)
    )
    near = KDTree(found * scale).query_ball_point(true * scale, reach)
    i, j = (
        np.reshape([(mark, ship) for mark, others in enumerate(near) for ship in others], (-1, 2))
        .astype(int)
        .T
    )
    counted = np.array([not mark.doubtful for mark in marks], bool)
    worth = 1 + 10 * counted[i] - np.linalg.norm((true[i] - found[j]) * scale, axis=1) / (2 * reach[i])
    chosen = best_pairs(i, j, worth, len(marks), len(ships))
    extra, rows = np.setdiff1d(np.arange(len(ships)), chosen), np.zeros(len(marks) + len(ships), _OUTCOME)
    measured = np.array([*(ship.length_m for ship in ships), None], float).clip(max=_LONGEST_M)
    lengths = np.array([mark.length_m for mark in marks]).clip(max=_LONGEST_M)
    rows["true"][: len(marks)], rows["found"] = True, np.append(chosen >= 0, np.ones(len(ships), bool))
    rows["length"], rows["error"] = (
        np.append(lengths, measured[:-1]),
        np.append(measured[chosen] - lengths, measured[:-1] * np.nan),
    )
    given = np.append([mark.shore_km for mark in marks], measured[:-1] * np.nan)
    rows["shore_km"] = np.where(np.isnan(given), _from_shore(np.vstack([true, found]), geo), given)
    return rows[np.append(np.flatnonzero(counted), len(marks) + extra)]


def _from_shore(pixels: np.ndarray, geo: Georeference | None) -> np.ndarray:
    """In kilometres, and twice the last limit where no shore is that near."""
    if geo is None or not len(pixels):
        return np.full(len(pixels), np.nan)
    land = geo.shapes_on_it(land_polygons(geo.bounds(beyond_m=1e3 * _FAR_KM)), beyond_m=1e3 * _FAR_KM)
    corners = geo.pixels(shapely.get_coordinates(shapely.segmentize(shapely.simplify(land, 2e-4), 1e-3)))
    kilometres = KDTree(corners.reshape(-1, 2) * geo.pixel_m).query(pixels * geo.pixel_m)[0] / 1e3
    ashore = shapely.STRtree(shapely.points(geo.lonlat(pixels))).query(land, "contains")[1]
    kilometres[ashore] = 0
    return np.asarray(kilometres.clip(max=2 * _FAR_KM))


def table(rows: np.ndarray) -> str:
    """As Markdown. A false detection counts under the length that was measured for it."""
    groups = {"All": np.ones(len(rows), bool)}
    for column, bins in (("length", _SIZES), ("shore_km", _SHORES)):
        groups |= {
            name: (rows[column] > least) & (rows[column] <= most) for name, (least, most) in bins.items()
        }
    lines = [
        "| Ships | True | Detected | Precision | Recall | F1 | Length error (m) | Bias (m) |",
        "|---" * 8 + "|",
    ]
    for name, which in groups.items():
        true, found, errors = rows["true"][which], rows["found"][which], rows["error"][which]
        right, errors = (true & found).sum(), errors[np.isfinite(errors)]
        shares = [
            f"{100 * right / whole:.1f}" if whole else ""
            for whole in (found.sum(), true.sum(), (true.sum() + found.sum()) / 2)
        ]
        sizes = [f"{np.abs(errors).mean():.1f}", f"{errors.mean():+.1f}"] if len(errors) else ["", ""]
        lines += [f"| {name} | {true.sum()} | {found.sum()} | {' | '.join(shares + sizes)} |"] * bool(
            which.any()
        )
    return "\n".join(lines)
