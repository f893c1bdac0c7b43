"""Reading a raster's bands by windows."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from ..files.errors import InputError, blame
from .geo import WGS84, Georeference
from .inputs import MAX_PIXELS, MAX_SIDE, is_product
from .sentinel1 import complex_error, read_product

# Only these drivers are tried: a file in one of GDAL's virtual formats could point anywhere.
_DRIVERS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_POLARISATIONS = ("VV", "VH", "HH", "HV")


class Band:
    def __init__(self, path: Path, dataset: Any, index: int) -> None:
        self._path, self._dataset, self._index = path, dataset, index
        self.dtype = np.dtype(dataset.dtypes[index - 1])
        self._nodata = dataset.nodatavals[index - 1]
        self._masked = MaskFlags.per_dataset in dataset.mask_flag_enums[index - 1]

    def read(self, x1: int, y1: int, x2: int, y2: int) -> np.ndarray:
        """The stored values, with 0 where there is no data."""
        window = Window(x1, y1, x2 - x1, y2 - y1)
        try:
            values: np.ndarray = self._dataset.read(self._index, window=window)
            if self._masked:
                values[self._dataset.read_masks(self._index, window=window) == 0] = 0
        except RasterioError as error:
            raise InputError(f"{self._path}: is truncated or damaged at row {y1}; fetch it again") from error
        if self._nodata:
            values[values == self._nodata] = 0
        return values


class Raster:
    """The radar bands of a GeoTIFF, a deep PNG or a Sentinel-1 product, and where they lie."""

    def __init__(self, path: Path, datasets: list[Any], grid: list[Any]) -> None:
        first = datasets[0]
        self.width, self.height = size = first.width, first.height
        if max(size) > MAX_SIDE or self.width * self.height > MAX_PIXELS:
            raise InputError(
                f"{path}: {self.width}×{self.height} pixels is past the limit of {MAX_PIXELS:,} pixels "
                f"and {MAX_SIDE:,} a side; split it first"
            )
        if any(dtype.startswith("complex") for dataset in datasets for dtype in dataset.dtypes):
            raise complex_error(path)
        if any(dataset.shape != first.shape for dataset in datasets):
            raise InputError(f"{path}: its bands differ in size")
        self.bands = [
            Band(path, dataset, index) for dataset in datasets for index in _radar_bands(path, dataset)
        ]
        if path.suffix.lower() != ".zip":  # a zip checks itself
            for band in self.bands:
                band.read(0, self.height - 1, self.width, self.height)

        points, points_crs = (grid, WGS84) if grid else first.gcps
        self.geo = None
        with blame(path, "has unusable georeferencing", Exception):
            if first.crs and not first.transform.is_identity:
                self.geo = Georeference(size, first.crs, first.transform)
            elif points and points_crs:
                self.geo = Georeference(size, points_crs, points)


class ArrayBand:
    def __init__(self, values: np.ndarray) -> None:
        self._values, self.dtype = values, values.dtype.newbyteorder("=")

    def read(self, x1: int, y1: int, x2: int, y2: int) -> np.ndarray:
        return np.ma.filled(self._values[y1:y2, x1:x2], 0).astype(self.dtype, "C")


class ArrayRaster:
    """Radar values in memory, as H×W×bands."""

    geo = None

    def __init__(self, values: np.ndarray) -> None:
        self.height, self.width, count = values.shape
        self.bands = [ArrayBand(values[..., index]) for index in range(count)]


def _radar_bands(path: Path, dataset: Any) -> list[int]:
    palette = dataset.colormap(1) if dataset.colorinterp[0] == ColorInterp.palette else {}
    if dataset.crs and any(colour[:3] != (i, i, i) for i, colour in palette.items()):
        raise InputError(f"{path}: holds palette colours, not radar values")
    bands = [i for i, kind in enumerate(dataset.colorinterp, 1) if kind != ColorInterp.alpha]
    names = {i: (dataset.descriptions[i - 1] or "").upper() for i in bands}
    if any(name.startswith(("I_", "Q_")) for name in names.values()):
        raise complex_error(path)
    polarised = [i for i, name in names.items() if sum(kind in name for kind in _POLARISATIONS) == 1]
    if polarised or len(bands) <= 3:
        return polarised or bands[:2]  # the third band of a colour composite is made from the other two
    raise InputError(f"{path}: has {len(bands)} bands, and none is named VV, VH, HH or HV")


@contextmanager
def open_raster(path: Path) -> Iterator[Raster]:
    names, grid = read_product(path) if is_product(path) else ([str(path.absolute())], [])
    with rasterio.Env(GDAL_CACHEMAX=128 * 2**20, GDAL_NUM_THREADS="ALL_CPUS"), ExitStack() as stack:
        with (
            blame(path, "not a readable raster", RasterioError),
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        ):
            driver = _DRIVERS.get(path.suffix.lower(), "GTiff")
            raster = Raster(path, [stack.enter_context(rasterio.open(n, driver=driver)) for n in names], grid)
        yield raster
