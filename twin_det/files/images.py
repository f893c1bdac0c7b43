"""Finding and reading ordinary pictures."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from .errors import blame

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_MAX_PICTURE_PIXELS = 80_000_000  # larger ones are read by windows


def natural_key(path: Path | str) -> list[int | str]:
    """A sort key that puts 1, 2, 10 in that order."""
    return [int(part) if i % 2 else part.lower() for i, part in enumerate(re.split(r"(\d+)", str(path)))]


def list_files(folder: Path, suffixes: Collection[str], recursive: bool = False) -> list[Path]:
    """Files with one of the lower-case `suffixes`, in natural order. Hidden ones are left out."""
    found = (
        path
        for path in (folder.rglob("*") if recursive else folder.iterdir())
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )
    return sorted(found, key=natural_key)


def list_images(folder: Path, recursive: bool = False) -> list[Path]:
    return list_files(folder, IMAGE_SUFFIXES, recursive)


@contextmanager
def _opened(path: Path | str) -> Iterator[Image.Image]:
    # Given a path, Pillow maps the file into memory, and scrambles a TIFF that is tagged as on its side.
    with blame(path, "not a readable image", Image.DecompressionBombError), open(path, "rb") as file:
        try:
            yield Image.open(file)
        except UnidentifiedImageError:
            raise ValueError("its format is unknown") from None


def read_image(path: Path | str) -> np.ndarray:
    """A picture as H×W×3 uint8 RGB, upright and on black. Deeper pixels are scaled to a brightest of 255."""
    with _opened(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith(("I", "F")):
            deep = np.nan_to_num(np.asarray(upright, np.float32)).clip(0)
            upright = Image.fromarray(np.rint(deep * (255 / (deep.max() or 1))).astype(np.uint8))
        if upright.has_transparency_data:  # what lies under a transparent pixel is no part of the picture
            upright = Image.alpha_composite(Image.new("RGBA", upright.size, "black"), upright.convert("RGBA"))
        return np.array(upright.convert("RGB"))


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def is_plain_picture(path: Path) -> bool:
    """Whether the file is 8-bit, and small enough to decode whole."""
    if path.is_file() and path.stat().st_size > 5 * _MAX_PICTURE_PIXELS:  # Pillow would list its strips
        return False
    with (
        suppress(OSError, ValueError, Image.DecompressionBombError),
        warnings.catch_warnings(action="ignore"),
        Image.open(path) as image,
    ):
        # Pillow calls 16-bit colour RGB, and keeps its upper 8 bits.
        deep = image.mode.startswith(("I", "F")) or any(";16" in str(tile[3]) for tile in image.tile)
        deep = deep or max(getattr(image, "tag_v2", {}).get(258, (8,))) > 8
        mapped = image.format == "JPEG2000"  # it may hold its place on the Earth, which Pillow does not read
        return not (deep or mapped) and image.width * image.height <= _MAX_PICTURE_PIXELS
    return False


def world_file(path: Path) -> Path | None:
    suffix = path.suffix.lower()
    kinds = (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld") if suffix else ()
    names = (path.with_suffix(spelling) for kind in kinds for spelling in (kind, kind.upper()))
    return next((name for name in names if name.is_file()), None)


def image_size(path: Path | str) -> tuple[int, int]:
    """The width and height of a picture, upright, or of a raster, from the header alone."""
    if not is_plain_picture(Path(path)):
        from .gdal import open_dataset

        with open_dataset(Path(path)) as dataset:
            return dataset.width, dataset.height
    with _opened(path) as image:
        # Pillow gives a TIFF's size upright already.
        on_its_side = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return (image.height, image.width) if on_its_side else image.size
