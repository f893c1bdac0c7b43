"""Ships as layers of a GeoPackage, which may hold a user's other layers."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from ..files.errors import blame
from ..files.outputs import atomic_output


def write_ships(path: Path, columns: dict[str, np.ndarray]) -> None:
    """Make or replace the layers `ships` and `ship_hulls`: the same rows, as points and as outlines."""
    import pyogrio
    import shapely

    from ..geography.locating import hull_outlines

    placed = ~np.isnan(columns["lon"])
    sized = ~np.isnan(columns["width_m"] + columns["length_m"] + columns["orientation_deg"])
    points, hulls = np.full((2, len(placed)), None)
    points[placed] = shapely.points(columns["lon"][placed], columns["lat"][placed])
    hulls[sized] = hull_outlines({name: values[sized] for name, values in columns.items()})
    with (
        tempfile.TemporaryDirectory() as folder,
        blame(path, "could not be written, and is as it was", RuntimeError, sqlite3.Error),
    ):
        work, existing = Path(folder, "work.gpkg"), _is_database(path)
        if existing:
            _copy(path, work)
        for layer, kind, shapes in (("ships", "Point", points), ("ship_hulls", "Polygon", hulls)):
            settings = {"layer": layer, "driver": "GPKG", "geometry_type": kind, "crs": "EPSG:4326"}
            pyogrio.raw.write(work, shapely.to_wkb(shapes), list(columns.values()), list(columns), **settings)
        if existing:
            _copy(work, path)
        else:
            with atomic_output(path) as scratch:
                scratch.write_bytes(work.read_bytes())


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _copy(source: Path, target: Path) -> None:
    """In one transaction, which is safe while QGIS has either file open."""

    def give_up_if_busy(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("another program is writing it")

    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new, progress=give_up_if_busy)
