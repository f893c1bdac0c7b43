"""One input as rows of 8-bit pixels, at the grey scale and the pixel size that the network knows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import cv2
import numpy as np

from ..files.addresses import public_name
from ..files.errors import InputError
from ..files.images import is_plain_picture, read_image, world_file
from ..files.remote import Remote, is_remote
from .acquisition import Acquisition, described
from .pictures import calibrate_picture
from .products import Source, files_of, is_raster, is_safe, scenes_among

if TYPE_CHECKING:
    from ..geography.georeference import Georeference
    from ..geography.masks import Exclusions, SceneMask

# Scenes are resampled to square pixels in this range, in which ships have the sizes that the network knows.
FINEST_M, _COARSEST_M = 2.0, 15.0
_LEAST_ZOOM, _MOST_ZOOM = 0.1, 3.0
_MOST_WIDE_ZOOM = 2.0  # networks of the wide range learned on simulated scenes, enlarged by up to this
_NEARLY_SQUARE = 1.2


class Greys(NamedTuple):
    """How a network was taught to see radar values: `INPUT.SAR.CALIBRATE_PICTURES` and `WIDE_RANGE`."""

    calibrate_pictures: bool = False
    wide: bool = False


class Scene(Protocol):
    width: int
    height: int
    wide: bool  # whether its greys have the wide range
    geo: "Georeference | None"
    mask: "SceneMask | None"
    acquisition: Acquisition | None

    def rows(self, y1: int, y2: int) -> np.ndarray: ...


class Picture:
    """An 8-bit image with no georeferencing."""

    wide = False
    geo: "Georeference | None" = None
    mask: "SceneMask | None" = None

    def __init__(self, pixels: np.ndarray, calibrate: bool, path: Path | None = None) -> None:
        self.acquisition = described(path, {}) if path else None
        self.pixels = calibrate_picture(pixels) if calibrate else pixels
        self.height, self.width = pixels.shape[:2]

    def rows(self, y1: int, y2: int) -> np.ndarray:
        return self.pixels[y1:y2]


def _default_exclusions() -> "Exclusions":
    from ..geography.masks import Exclusions

    return Exclusions()


@contextmanager
def open_scene(
    source: Source | str | np.ndarray,
    greys: Greys,
    exclusions: Callable[[], "Exclusions"] = _default_exclusions,
) -> Iterator[Scene]:
    """`exclusions` is called only for a raster, so that pictures do not wait for the map libraries."""
    if isinstance(source, np.ndarray):
        yield _from_array(source, greys)
        return
    source = Remote(str(source)) if is_remote(source) else source
    source = _one_scene(source) if isinstance(source, str | Path) else source
    path, *others = files_of(source) or [Path()]
    picture = not others and not isinstance(source, Remote) and is_plain_picture(path)
    unplaced = picture and not (Path(f"{path}.aux.xml").exists() or world_file(path))
    if unplaced and path.suffix.lower() not in (".tif", ".tiff"):
        yield Picture(read_image(path), greys.calibrate_pictures, path)
        return

    from .calibrated import CalibratedScene
    from .raster import open_raster

    with open_raster(source) as raster:
        if picture and not raster.geo:
            yield Picture(read_image(path), greys.calibrate_pictures, path)
        else:
            yield CalibratedScene(raster, exclusions(), greys.wide)


def scene_zoom(geo: "Georeference", wide: bool, finest_m: float = FINEST_M) -> np.ndarray:
    """The network's pixels in one of the scene's, along x and y."""
    sides, most = geo.pixel_m, _MOST_WIDE_ZOOM if wide else _MOST_ZOOM
    square = sides if sides.max() < _NEARLY_SQUARE * sides.min() else np.full(2, sides.max())
    return np.asarray((sides / square.clip(finest_m, _COARSEST_M)).clip(_LEAST_ZOOM, most))


def resampled(pixels: np.ndarray, zoom: np.ndarray) -> np.ndarray:
    size = np.array(pixels.shape[1::-1])
    wanted = np.rint(size * zoom).clip(1).astype(int)
    if (wanted == size).all():
        return pixels
    return cv2.resize(
        pixels, wanted.tolist(), interpolation=cv2.INTER_AREA if zoom.max() <= 1 else cv2.INTER_LINEAR
    )


def _one_scene(name: Path | str) -> Source:
    path = Path(name)
    if not path.exists():
        raise InputError(f"{public_name(name)}: no such file")
    if not path.is_dir() or is_safe(path):
        return path
    names = {file.name.lower() for file in path.iterdir()}
    scenes = scenes_among(file for file in path.iterdir() if file.is_file() and is_raster(file, names))[0]
    if len(scenes) != 1:
        raise InputError(f"{path}: is a folder of {len(scenes)} scenes; give them one at a time")
    return scenes[0]


def _from_array(array: np.ndarray, greys: Greys) -> Scene:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or not array.size or channels > 4 or array.dtype.kind not in "iuf":
        raise InputError(
            f"expected a real H×W or H×W×C array with C up to 4, not {array.dtype} {array.shape}"
        )
    array = np.atleast_3d(array)
    if array.dtype == np.uint8 and channels != 2:
        return Picture(
            np.ascontiguousarray(array[..., :3] if channels > 1 else array[..., 0]), greys.calibrate_pictures
        )

    from .calibrated import CalibratedScene
    from .raster import array_raster

    return CalibratedScene(array_raster(array), None, greys.wide)
