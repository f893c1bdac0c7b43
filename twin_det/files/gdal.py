"""Opening a raster with GDAL, which then reads files on this machine and nothing else."""

import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from .errors import InputError, blame
from .references import check_plain, is_virtual, virtual_sources

# These hold their pixels themselves.
_DRIVERS = [
    "GTiff",
    "PNG",
    "JPEG",
    "JP2OpenJPEG",
    "NITF",
    "netCDF",
    "HDF5",
    "HDF5Image",
    "HFA",
    "BMP",
    "WEBP",
]
_DRIVERS += ["PNM", "PCIDSK", "ENVI", "EHdr", "ERS", "ISCE"]
SETTINGS = {
    "GDAL_CACHEMAX": 128 * 2**20,
    "GDAL_NUM_THREADS": "ALL_CPUS",
    "GTIFF_DIRECT_IO": "YES",  # an uncompressed file bypasses the cache, which is ten times as fast
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
}


@contextmanager
def open_dataset(path: Path, part: str | None = None) -> Iterator[DatasetReader]:
    """`part` is the name of one of its subdatasets."""
    with rasterio.Env(**SETTINGS), ExitStack() as stack:
        virtual = is_virtual(path)
        for source in virtual_sources(path) if virtual else ():
            _check_source(source)
        _check_masks(path)
        with blame(path, "not a readable raster", RasterioError):
            name = part or str(_with_utf8_name(path, stack))
            dataset = stack.enter_context(open_with(name, ["VRT"] if virtual else _DRIVERS))
        _check_length(path, dataset)
        yield dataset


def open_with(name: str, drivers: list[str]) -> DatasetReader:
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return DatasetReader(name, driver=drivers)


def _check_source(path: Path) -> None:
    _check_masks(path)
    if is_virtual(path):
        return
    check_plain(path)
    try:
        with open_with(str(path.absolute()), _DRIVERS) as dataset:
            _check_length(path, dataset)
            elsewhere = "OVERVIEW_FILE" in dataset.tags(ns="OVERVIEWS")
    except RasterioError:  # a VRT may describe a file of raw numbers
        return
    if elsewhere:
        raise InputError(f"{path}: keeps its overviews elsewhere; only files on this machine are read")


def _check_length(path: Path, dataset: DatasetReader) -> None:
    """Reading past the end of an uncompressed TIFF, without the cache, is no error to GDAL."""
    if dataset.driver != "GTiff" or dataset.compression:
        return
    rows, columns = (
        -(-side // block) for side, block in zip(dataset.shape, dataset.block_shapes[0], strict=True)
    )
    blocks = product(range(columns), range(rows), {1, dataset.count})
    ends = (
        (int(dataset.get_tag_item(f"BLOCK_OFFSET_{x}_{y}", "TIFF", band) or 0), x, y, band)
        for x, y, band in blocks
    )
    offset, x, y, band = max(ends)
    if offset and offset + dataset.block_size(band, y, x) > path.stat().st_size:
        raise InputError(f"{path}: is truncated; fetch it again")


def _check_masks(path: Path) -> None:
    for suffix in (".msk", ".MSK", ".ovr", ".OVR"):
        if (beside := Path(f"{path}{suffix}")).is_file():
            check_plain(beside)


def _with_utf8_name(path: Path, stack: ExitStack) -> Path:
    """Rasterio takes no other, so a Latin-1 name is opened through links to the file and its sidecars."""
    path = path.absolute()
    if os.fsencode(path).decode(errors="replace") == str(path):
        return path
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    for file in path.parent.iterdir():
        if file.name.startswith(f"{path.stem}."):
            (folder / f"raster{file.name.removeprefix(path.stem)}").symlink_to(file)
    return folder / f"raster{path.suffix}"
