"""Detections: the record that travels through the stages, and what users get.

A field is declared once, in `Ship`. The record, the journal and every writer follow from that.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np


def _number(decimals: int, **default: Any) -> Any:
    return field(metadata={"decimals": decimals}, **default)


@dataclass(frozen=True)
class Ship:
    """A box in pixels from the top-left corner. Places, metres and bearings need georeferencing."""

    x: float = _number(2)
    y: float = _number(2)
    w: float = _number(2)
    h: float = _number(2)
    score: float = _number(4)
    label: str = "ship"
    lon: float | None = _number(6, default=None)
    lat: float | None = _number(6, default=None)
    length_m: float | None = _number(1, default=None)
    orientation_deg: float | None = _number(1, default=None)  # of the hull, clockwise from north, up to 180
    uncertainty: float | None = _number(4, default=None)  # 1 - IoU of the two branches' boxes, in a twin
    id: str | None = None  # the same whenever this scene is searched again
    time: str | None = None  # ISO 8601, in UTC
    width_m: float | None = _number(1, default=None)
    status: str | None = None  # one of STATUSES
    mmsi: str | None = None
    vessel_name: str | None = None
    vessel_type: str | None = None


STATUSES = MATCHED, DARK, UNKNOWN, FIXED, GHOST, UNDETECTED = (
    "matched",
    "dark",
    "unknown",
    "fixed",
    "ghost",
    "undetected",
)
COLUMNS = [item.name for item in fields(Ship) if item.name != "label"]  # of a table, in order

# The numeric fields, and the decimals that are written.
DECIMALS: dict[str, int] = {item.name: item.metadata["decimals"] for item in fields(Ship) if item.metadata}
_AS_GIVEN = [name for name in DECIMALS if name not in tuple("xywh")]

# A structured array, with NaN for what is not known yet. In pixels, `box` is x1, y1, x2, y2, `axis` runs from
# one end of the hull to the other, and `beam` from side to side. `label` is a place in the network's classes.
Found = np.ndarray
_VECTORS = [("box", float, 4), ("axis", float, 2), ("beam", float, 2)]
_COLUMNS = np.dtype([*_VECTORS, *((name, float) for name in ("label", *_AS_GIVEN))])


def record(count: int = 0, **columns: np.ndarray) -> Found:
    found = np.full(count, np.nan, _COLUMNS)
    for name, values in columns.items():
        found[name] = values
    return found


def centres(found: Found) -> np.ndarray:
    return np.asarray(found["box"][:, :2] + found["box"][:, 2:]) / 2


def best_first(*parts: Found) -> Found:
    found = np.concatenate([record(), *parts])
    return found[np.argsort(-found["score"], kind="stable")]


def to_ships(found: Found, classes: Sequence[str]) -> list[Ship]:
    x1, y1, x2, y2 = found["box"].T
    numbers = {"x": x1, "y": y1, "w": x2 - x1, "h": y2 - y1} | {name: found[name] for name in _AS_GIVEN}
    table = np.column_stack(list(numbers.values()))
    rows = np.where(np.isnan(table), None, table).tolist()  # type: ignore[call-overload]
    return [
        Ship(label=classes[int(label)], **dict(zip(numbers, row, strict=True)))
        for label, row in zip(found["label"], rows, strict=True)
    ]


class Detections(list[Ship]):
    """The ships of one input, best first."""

    def __init__(
        self,
        ships: Iterable[Ship],
        source: str,
        width: int,
        height: int,
        masked: float = 0.0,
        classes: Sequence[str] = ("ship",),
    ) -> None:
        super().__init__(ships)
        self.source, self.width, self.height = source, width, height
        self.masked = masked  # share of the scene left out as land or as outside the area of interest
        self.classes = list(classes)  # that the network knows
        self.time: str | None = None  # of the middle of the pass
        self.footprint: list[list[float]] | None = None  # its four corners as lon, lat
        self.undetected: list[Ship] = []  # vessels that AIS puts in the searched water, with a score of 0
        self.notes: list[str] = []  # for the user
