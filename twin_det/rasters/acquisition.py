"""When a scene was taken, and from where."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePath

import numpy as np

from ..files.times import from_iso, times_in_name

_SENTINEL1 = re.compile(r"(?<![a-z\d])s1[a-d][_-]", re.IGNORECASE)
_MEASUREMENT = re.compile(r"s1[a-d]-\w+-grd-", re.IGNORECASE)  # a band that is still in the radar's geometry
_START_TAGS = (
    "acquisition_start_time",
    "product_scene_raster_start_time",
    "first_line_time",
    "start_datetime",
)
_STOP_TAGS = ("acquisition_stop_time", "product_scene_raster_stop_time", "last_line_time", "end_datetime")


@dataclass(frozen=True)
class Swath:
    """A product's own account of its columns, in order."""

    columns: np.ndarray
    delay: np.ndarray  # slant range over the satellite's speed, times the sine of the incidence, in seconds
    ambiguity_m: np.ndarray  # along the flight, from a target to its first ghosts


@dataclass(frozen=True)
class Acquisition:
    start: float  # Unix times
    stop: float
    sentinel1: bool = False
    by_rows: bool = False  # whether the rows follow the flight, from `start` to `stop`
    swath: Swath | None = None

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The times of the rows at those shares of the scene's height."""
        return np.asarray(
            self.start + (self.stop - self.start) * (shares if self.by_rows else 0 * shares + 0.5)
        )

    @property
    def middle(self) -> float:
        return (self.start + self.stop) / 2


def described(path: PurePath, tags: Mapping[str, str], by_control_points: bool = False) -> Acquisition | None:
    """By a raster's tags, or its name, or the name of a Sentinel-1 folder that it lies in."""
    names = [path.name, *(folder.name for folder in path.parents[:2] if _SENTINEL1.match(folder.name))]
    lower = {key.lower().rpartition(":")[2]: value for key, value in tags.items()}
    start, stop = (
        next(filter(None, (_moment(lower.get(key, "")) for key in keys)), None)
        for keys in (_START_TAGS, _STOP_TAGS)
    )
    times = (start, stop or start) if start else next(filter(None, map(times_in_name, names)), None)
    if not times:
        return None
    sentinel1 = any(map(_SENTINEL1.search, names)) or lower.get("mission", "").upper().startswith(
        "SENTINEL-1"
    )
    return Acquisition(*times, sentinel1, by_control_points and bool(_MEASUREMENT.match(path.name)))


def with_time(known: Acquisition | None, time: float | None, name: str) -> Acquisition | None:
    """A `time` that the user gives is the middle of the pass, whatever the product says."""
    if time is None:
        return known
    if known is None:
        return Acquisition(time, time, bool(_SENTINEL1.search(PurePath(name).name)))
    return replace(known, start=known.start + time - known.middle, stop=known.stop + time - known.middle)


def _moment(text: str) -> float | None:
    with suppress(ValueError):
        return from_iso(text)
    with suppress(ValueError):  # SNAP's
        return datetime.strptime(text.strip(), "%d-%b-%Y %H:%M:%S.%f").replace(tzinfo=UTC).timestamp()
    return None
