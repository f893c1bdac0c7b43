"""Sentinel-1 GRD products in their `.SAFE` folder.

GDAL's own driver refuses a product with a file missing, as partial downloads often are. Detection needs only
the bands and the geolocation grid.
"""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from rasterio.control import GroundControlPoint

from ..files.errors import InputError, blame
from ..files.images import list_files
from ..geography.georeference import WGS84, Georeference
from ..geography.terrain import at_water_level
from .bands import complex_error


def band_files(product: Path) -> list[Path]:
    folder = product / "measurement"
    bands = list_files(folder, (".tif", ".tiff")) if folder.is_dir() else []
    if not bands:
        raise InputError(f"{product}: has no band in its measurement folder")
    if any("-slc-" in band.name.lower() for band in bands):
        raise complex_error(product)
    return bands


def annotated_placement(product: Path, size: tuple[int, int]) -> Georeference | None:
    """By the geolocation grid, if the product has one."""
    annotations = list_files(product / "annotation", (".xml",)) if (product / "annotation").is_dir() else []
    with blame(product, "not a readable Sentinel-1 product", ElementTree.ParseError):
        root = ElementTree.parse(annotations[0]).getroot() if annotations else ElementTree.Element("none")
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
