"""Sentinel-1 GRD products, as a `.SAFE` folder or its zip.

GDAL's own driver refuses a product with a file missing, as partial downloads often are. Detection needs only
the bands and the geolocation grid.
"""

import zipfile
from pathlib import Path
from xml.etree import ElementTree

from rasterio.control import GroundControlPoint

from ..files.errors import InputError, blame


def read_product(path: Path) -> tuple[list[str], list[GroundControlPoint]]:
    """The bands' names as GDAL opens them, and the geolocation grid, which is empty if it is missing."""
    zipped = path.suffix.lower() == ".zip"
    failures = (zipfile.BadZipFile, ElementTree.ParseError, TypeError)
    with blame(path, "not a readable Sentinel-1 product", *failures):
        root = _product_in(zipfile.Path(path), path) if zipped else path
        bands = _files(root / "measurement", (".tif", ".tiff"))
        if not bands:
            raise InputError(f"{path}: has no band in its measurement folder")
        if any("-slc-" in band.name.lower() for band in bands):
            raise complex_error(path)
        names = [
            f"/vsizip/{{{path.absolute()}}}/{b.at}" if isinstance(b, zipfile.Path) else str(b.absolute())
            for b in bands
        ]
        annotations = _files(root / "annotation", (".xml",))
        if not annotations:
            return names, []
        grid = ElementTree.fromstring(annotations[0].read_bytes()).iter("geolocationGridPoint")
        fields = ("line", "pixel", "longitude", "latitude")
        values = ([float(point.findtext(field, "")) for field in fields] for point in grid)
        # The grid counts pixel centres, and GDAL corners.
        return names, [
            GroundControlPoint(row + 0.5, column + 0.5, lon, lat) for row, column, lon, lat in values
        ]


def complex_error(path: Path | str) -> InputError:
    return InputError(f"{path}: holds complex (SLC) samples; use the GRD product, or a detected image")


def _product_in(archive: zipfile.Path, path: Path) -> zipfile.Path:
    products = [folder for folder in (archive, *archive.iterdir()) if (folder / "measurement").exists()]
    if len(products) != 1:
        raise InputError(f"{path}: expected one Sentinel-1 product in this zip, and found {len(products)}")
    return products[0]


def _files(folder: Path | zipfile.Path, suffixes: tuple[str, ...]) -> list[Path | zipfile.Path]:
    entries = folder.iterdir() if folder.exists() else ()
    found = [e for e in entries if e.name.lower().endswith(suffixes) and not e.name.startswith(".")]
    return sorted(found, key=lambda entry: entry.name)
