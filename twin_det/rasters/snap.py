"""SNAP's BEAM-DIMAP: a `.dim` file, and an ENVI file for each band in the `.data` folder beside it."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ..files.errors import InputError, blame
from ..files.gdal import open_dataset
from ..files.images import list_files
from ..geography.georeference import Georeference
from .placement import by_lattice


def band_files(dim: Path) -> list[Path]:
    folder = dim.with_suffix(".data")
    if not (bands := list_files(folder, (".img",)) if folder.is_dir() else []):
        raise InputError(f"{dim}: its bands are not in {folder}")
    return bands


def times(dim: Path) -> dict[str, str]:
    """Its start, stop and mission, as tags."""
    with blame(dim, "not a readable SNAP product", ElementTree.ParseError):
        root = ElementTree.parse(dim)
    names = "PRODUCT_SCENE_RASTER_START_TIME", "PRODUCT_SCENE_RASTER_STOP_TIME"
    return {name: root.findtext(f".//{name}", "") for name in names} | {
        "MISSION": root.findtext(".//MDATTR[@name='MISSION']", "")
    }


def tie_point_placement(dim: Path, size: tuple[int, int]) -> Georeference | None:
    """For a product that is still in the radar's geometry."""
    with blame(dim, "not a readable SNAP product", ElementTree.ParseError):
        grids = ElementTree.parse(dim).iter("Tie_Point_Grid_Info")
        about = next((grid for grid in grids if grid.findtext("TIE_POINT_GRID_NAME") == "latitude"), None)
        if about is None:
            return None
        offset, step = (
            np.array([float(about.findtext(f"{name}_{axis}", "")) for axis in "XY"])
            for name in ("OFFSET", "STEP")
        )
    folder = dim.with_suffix(".data") / "tie_point_grids"
    with open_dataset(folder / "longitude.img") as lon, open_dataset(folder / "latitude.img") as lat:
        return by_lattice(size, lon, lat, offset, step)
