"""Sentinel-1 GRD products in their `.SAFE` folder.

GDAL's own driver refuses a product with a file missing, as partial downloads often are. Detection needs only
the bands and one annotation.
"""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from rasterio.control import GroundControlPoint

from ..files.errors import InputError, blame
from ..files.images import list_files
from ..files.times import from_iso
from ..geography.georeference import WGS84, Georeference
from ..geography.terrain import at_water_level
from .acquisition import Acquisition, Swath
from .bands import complex_error

_LIGHT = 299_792_458.0


def band_files(product: Path) -> list[Path]:
    folder = product / "measurement"
    bands = list_files(folder, (".tif", ".tiff")) if folder.is_dir() else []
    if not bands:
        raise InputError(f"{product}: has no band in its measurement folder")
    if any("-slc-" in band.name.lower() for band in bands):
        raise complex_error(product)
    return bands


def _annotation(product: Path) -> ElementTree.Element:
    files = list_files(product / "annotation", (".xml",)) if (product / "annotation").is_dir() else []
    with blame(product, "not a readable Sentinel-1 product", ElementTree.ParseError):
        return ElementTree.parse(files[0]).getroot() if files else ElementTree.Element("none")


def annotated_acquisition(product: Path) -> Acquisition | None:
    root = _annotation(product)
    start, stop = (root.findtext(f".//product{end}LineUtcTime") for end in ("First", "Last"))
    if not (start and stop):
        return None
    with blame(product, "not a readable Sentinel-1 product", KeyError):
        return Acquisition(from_iso(start), from_iso(stop), sentinel1=True, by_rows=True, swath=_swath(root))


def _swath(root: ElementTree.Element) -> Swath | None:
    """Each sub-swath has its own pulse rate, and so its own distance to a ghost."""
    orbit, frequency = root.find(".//orbit/velocity"), root.findtext(".//radarFrequency")
    rates = {
        part.findtext("swath"): float(part.findtext("prf", "")) for part in root.iter("downlinkInformation")
    }
    parts = [
        (float(part.findtext(f".//{end}RangeSample", "")), rates[part.findtext("swath")])
        for part in root.iterfind(".//swathMergeList/swathMerge")
        for end in ("first", "last")
    ]
    if orbit is None or not frequency or not parts:
        return None
    names = "pixel", "slantRangeTime", "incidenceAngle"
    grid = np.array(
        [[float(point.findtext(name, "")) for name in names] for point in root.iter("geolocationGridPoint")]
    )
    edges, rate = np.array(sorted(parts)).T
    columns = np.union1d(grid[:, 0], edges)
    echo, incidence = (np.polynomial.Polynomial.fit(grid[:, 0], grid[:, axis], 2)(columns) for axis in (1, 2))
    seconds = echo * _LIGHT / 2 / np.linalg.norm([float(orbit.findtext(axis, "")) for axis in "xyz"])
    ambiguity = np.interp(columns, edges, rate) * _LIGHT / float(frequency) * seconds / 2
    return Swath(columns, seconds * np.sin(np.radians(incidence)), ambiguity)


def annotated_placement(product: Path, size: tuple[int, int]) -> Georeference | None:
    """By the geolocation grid, if the product has one."""
    root = _annotation(product)
    with blame(product, "not a readable Sentinel-1 product"):
        fields = {
            "line": "",
            "pixel": "",
            "longitude": "",
            "latitude": "",
            "height": "0",
            "incidenceAngle": "nan",
        }
        points = root.iter("geolocationGridPoint")
        grid = np.array([[float(point.findtext(*field)) for field in fields.items()] for point in points])
        if not len(grid):
            return None
        counts = {"numberOfSamples": grid[:, 1].max() + 1, "numberOfLines": grid[:, 0].max() + 1}
        width, height = (int(root.findtext(f".//{name}") or count) for name, count in counts.items())
    if max(abs(width - size[0]), abs(height - size[1])) > 1:
        raise InputError(
            f"{product}: its band is {size[0]}×{size[1]} pixels, but its annotation is for {width}×{height}"
        )
    # The grid counts pixel centres, and GDAL corners.
    controls = [GroundControlPoint(row + 0.5, column + 0.5, *place) for row, column, *place in grid[:, :5]]
    with blame(product, "has unusable georeferencing", Exception):
        return at_water_level(size, WGS84, controls, grid[:, 5] if np.isfinite(grid[:, 5]).all() else None)
