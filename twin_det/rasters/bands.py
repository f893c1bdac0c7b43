"""A raster's bands, read by windows, and which of them hold radar values by their names."""

import re
from pathlib import Path

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from ..files.errors import InputError
from ..files.remote import Remote
from .products import POLARISATION

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d-?[01]\d-?[0-3]\d|[0-3]\d[A-Z][a-z]{2}(?:19|20)\d\d)(?!\d)")
_COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class FileBand:
    def __init__(self, path: Path | Remote, dataset: DatasetReader, index: int, name: str) -> None:
        self._path, self._dataset, self._index, self.name = path, dataset, index, name
        self.colour = dataset.colorinterp[index - 1] in _COLOURS
        self._scale, self._offset = dataset.scales[index - 1], dataset.offsets[index - 1]
        self._scaled = bool(self._offset) or self._scale < 0  # calibration undoes a plain factor
        self._nodata = dataset.nodatavals[index - 1]
        self.dtype = np.dtype(np.float32 if self._scaled else dataset.dtypes[index - 1])
        self.nodata = None if self._scaled else self._nodata
        self._alpha = next(
            (i for i, kind in enumerate(dataset.colorinterp, 1) if kind == ColorInterp.alpha), None
        )
        self._masked = not self._alpha and MaskFlags.per_dataset in dataset.mask_flag_enums[index - 1]
        # A NetCDF variable has a band for each step of its other dimensions, which is time as a rule.
        steps = [value for key, value in dataset.tags(index).items() if key.startswith("NETCDF_DIM_")]
        self.dates = frozenset(steps + _DATE.findall(name)[:1])

    def read(self, x1: int, y1: int, x2: int, y2: int) -> np.ndarray:
        """The values, with 0 where a mask hides them. `nodata` is left in: it may mean saturation too."""
        dataset, window = self._dataset, Window(x1, y1, x2 - x1, y2 - y1)
        try:
            values: np.ndarray = dataset.read(self._index, window=window)
            if self._scaled:
                values = np.where(values == self._nodata, 0, values * self._scale + self._offset).astype(
                    self.dtype
                )
            if self._alpha:
                values[dataset.read(self._alpha, window=window) == 0] = 0
            elif self._masked:
                values[dataset.read_masks(self._index, window=window) == 0] = 0
        except RasterioError as error:
            if isinstance(self._path, Remote):  # GDAL's own message holds the whole address
                raise InputError(f"{self._path}: its server failed to send row {y1}") from None
            raise InputError(f"{self._path}: is truncated or damaged at row {y1}; fetch it again") from error
        return values


class ArrayBand:
    nodata, colour = None, True

    def __init__(self, values: np.ndarray) -> None:
        self._values, self.dtype = values, values.dtype.newbyteorder("=")

    def read(self, x1: int, y1: int, x2: int, y2: int) -> np.ndarray:
        return np.ma.filled(self._values[y1:y2, x1:x2], 0).astype(self.dtype, "C")


Band = FileBand | ArrayBand


def bands_of(path: Path | Remote, dataset: DatasetReader, name: str) -> list[FileBand]:
    """All but alpha. `name` is for those that have none of their own."""
    if any(dtype.startswith("complex") for dtype in dataset.dtypes):
        raise complex_error(path)
    palette = dataset.colormap(1) if dataset.colorinterp[0] == ColorInterp.palette else {}
    if dataset.crs and any(colour[:3] != (i, i, i) for i, colour in palette.items()):
        raise InputError(f"{path}: holds palette colours, not radar values")
    return [
        FileBand(path, dataset, index, dataset.descriptions[index - 1] or name)
        for index, kind in enumerate(dataset.colorinterp, 1)
        if kind != ColorInterp.alpha
    ]


def radar_bands(path: Path | Remote, bands: list[FileBand]) -> tuple[list[FileBand], bool]:
    """Those named for one polarisation, or else all; and whether they are so named."""
    if any(band.name.upper().startswith(("I_", "Q_")) for band in bands):
        raise complex_error(path)
    named = [band for band in bands if len(POLARISATION.findall(band.name)) == 1]
    if len(dates := {band.dates for band in named or bands if band.dates}) > 1:
        raise InputError(
            f"{path}: has bands of {len(dates)} dates, whose ships would mix; give each its own file"
        )
    return named or bands, bool(named)


def complex_error(path: object) -> InputError:
    return InputError(f"{path}: holds complex (SLC) samples; use the GRD product, or a detected image")
