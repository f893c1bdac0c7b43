"""Any product as its radar bands and their place on the Earth."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.io import DatasetReader

from ..files.errors import InputError
from ..files.gdal import open_dataset
from ..files.remote import Remote, open_remote
from ..geography.georeference import Georeference
from . import sentinel1, snap
from .acquisition import Acquisition, described
from .bands import ArrayBand, Band, bands_of, radar_bands
from .placement import by_lattice, own_placement
from .products import Source, files_of, is_safe
from .zips import unpacked

MAX_PIXELS = 4_000_000_000
MAX_SIDE = 200_000
_MAX_BANDS = 64


@dataclass
class Raster:
    name: str
    width: int
    height: int
    bands: list[Band]
    named: bool = False  # whether the bands are known by their names to be polarisations
    geo: Georeference | None = None
    acquisition: Acquisition | None = None
    remote: bool = False


def array_raster(values: np.ndarray) -> Raster:
    """Of radar values as H×W×bands."""
    height, width, count = values.shape
    return Raster("array", width, height, [ArrayBand(values[..., index]) for index in range(count)])


@contextmanager
def open_raster(source: Source) -> Iterator[Raster]:
    if isinstance(source, Remote):
        with open_remote(source) as dataset:
            size, (bands, named) = (
                _size(source, [dataset]),
                radar_bands(source, bands_of(source, dataset, "")),
            )
            taken = described(source.path, dataset.tags(), bool(dataset.gcps[0]))
            yield Raster(
                str(source), *size, list(bands), named, own_placement(source, dataset), taken, remote=True
            )
        return
    given = files_of(source)[0].absolute()
    with ExitStack() as stack:
        if isinstance(source, Path) and source.suffix.lower() == ".zip":
            source = stack.enter_context(unpacked(source))
        path, *_ = files = list(files_of(source))
        dim = path.suffix.lower() == ".dim"
        files = sentinel1.band_files(path) if is_safe(path) else snap.band_files(path) if dim else files
        parts = {file.stem: (file, stack.enter_context(open_dataset(file))) for file in files}
        [(name, (file, first)), *others] = parts.items()
        lattice: dict[str, DatasetReader] = {}
        if not first.count:
            parts, lattice = _variables(file, first, stack)
        elif not others:
            parts = {"": parts[name]}  # a lone file's name says nothing of its several bands
        file, first = next((part for part in parts.values() if part[1].crs), next(iter(parts.values())))
        size = _size(path, [dataset for _, dataset in parts.values()])
        every = [band for name, (file, dataset) in parts.items() for band in bands_of(file, dataset, name)]
        bands, named = radar_bands(path, every)
        for band in bands:
            band.read(0, size[1] - 1, *size)  # a truncated file is refused now

        geo = sentinel1.annotated_placement(path, size) if is_safe(path) else None
        geo = geo or own_placement(file, first) or (snap.tie_point_placement(path, size) if dim else None)
        if not geo and len(lattice) == 2:
            geo = by_lattice(size, lattice["lon"], lattice["lat"], np.full(2, 0.5), np.ones(2))
        tags = snap.times(path) if dim else first.tags()
        taken = sentinel1.annotated_acquisition(path) if is_safe(path) else None
        for named_by in (path.absolute(), given):
            taken = taken or described(named_by, tags, bool(first.gcps[0]))
        yield Raster(str(path), *size, list(bands), named, geo, taken)


def _variables(
    path: Path, container: DatasetReader, stack: ExitStack
) -> tuple[dict[str, tuple[Path, DatasetReader]], dict[str, DatasetReader]]:
    """The largest rasters in a NetCDF or HDF5 file by name, and those that hold their lon and lat."""
    names = [name for key, name in container.tags(ns="SUBDATASETS").items() if key.endswith("_NAME")]
    if not 0 < len(names) <= _MAX_BANDS:
        raise InputError(f"{path}: holds {len(names)} rasters; expected 1 to {_MAX_BANDS}")
    found = {name.rpartition(":")[2]: stack.enter_context(open_dataset(path, name)) for name in names}
    shape = max((dataset.shape for dataset in found.values()), key=np.prod)
    found = {name: dataset for name, dataset in found.items() if dataset.shape == shape}
    places = [name for name in found if name.lower() in ("lon", "lat", "longitude", "latitude")]
    lattice = {name.lower()[:3]: found.pop(name) for name in places if len(found) > 1}
    return {name: (path, dataset) for name, dataset in found.items()}, lattice


def _size(path: Path | Remote, datasets: list[DatasetReader]) -> tuple[int, int]:
    height, width = shape = datasets[0].shape
    if max(shape) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{path}: {width}×{height} pixels is past the limit of {MAX_PIXELS:,} pixels "
            f"and {MAX_SIDE:,} a side; split it first"
        )
    if sum(dataset.count for dataset in datasets) > _MAX_BANDS:
        raise InputError(f"{path}: has more than {_MAX_BANDS} bands; give each date a file of its own")
    if any(dataset.shape != shape for dataset in datasets):
        raise InputError(f"{path}: its bands differ in size")
    return width, height
