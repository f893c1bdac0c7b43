"""Opening one input as rows of 8-bit pixels, ready for the network."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ..files.errors import InputError
from ..files.images import read_image
from .inputs import is_product

if TYPE_CHECKING:
    from .calibrated import CalibratedScene
    from .masks import Exclusions

Source = Path | str | np.ndarray
_MAX_PICTURE_PIXELS = 80_000_000  # larger ones are read by windows


class Picture:
    """An 8-bit image with no georeferencing, which is taken as it is."""

    geo = mask = None
    masked = 0.0

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]

    def worth_searching(self, window: tuple[int, int, int, int]) -> bool:
        return True

    def rows(self, y1: int, y2: int) -> np.ndarray:
        return self.pixels[y1:y2]


@contextmanager
def open_scene(
    source: Source, exclusions: Callable[[], "Exclusions | None"] = lambda: None
) -> Iterator["Picture | CalibratedScene"]:
    """`exclusions` is called only for a raster, so that pictures do not wait for the map libraries."""
    if isinstance(source, np.ndarray):
        yield _from_array(source)
        return
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if path.is_dir() and not is_product(path):
        raise InputError(f"{path}: is a folder, and not a Sentinel-1 product")
    picture = not is_product(path) and _is_picture(path)
    if picture and path.suffix.lower() not in (".tif", ".tiff") and not Path(f"{path}.aux.xml").exists():
        yield Picture(read_image(path))
        return

    from .calibrated import CalibratedScene
    from .raster import open_raster

    with open_raster(path) as raster:
        yield (
            Picture(read_image(path)) if picture and not raster.geo else CalibratedScene(raster, exclusions())
        )


def _is_picture(path: Path) -> bool:
    """Whether the file is 8-bit and small enough to decode whole, or in no format that GDAL is tried on."""
    with (
        suppress(OSError, ValueError, Image.DecompressionBombError),
        warnings.catch_warnings(action="ignore"),
        Image.open(path) as image,
    ):
        deep = image.mode.startswith(("I", "F")) or max(getattr(image, "tag_v2", {}).get(258, (8,))) > 8
        return not deep and image.width * image.height <= _MAX_PICTURE_PIXELS
    return path.suffix.lower() not in (".tif", ".tiff", ".png", ".jpg", ".jpeg")


def _from_array(array: np.ndarray) -> "Picture | CalibratedScene":
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or not array.size or channels > 4 or array.dtype.kind not in "iuf":
        raise InputError(
            f"expected a real H×W or H×W×C array with C up to 4, not {array.dtype} {array.shape}"
        )
    array = np.atleast_3d(array)
    if array.dtype == np.uint8 and channels != 2:
        return Picture(np.ascontiguousarray(array[..., :3] if channels > 1 else array[..., 0]))

    from .calibrated import CalibratedScene
    from .raster import ArrayRaster

    return CalibratedScene(ArrayRaster(array[..., :2]), None)
