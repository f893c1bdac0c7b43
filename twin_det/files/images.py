"""Finding and reading ordinary pictures."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from .errors import blame

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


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


def image_size(path: Path | str) -> tuple[int, int]:
    """The width and height that `read_image` would give, from the header alone."""
    with _opened(path) as image:
        # Pillow gives a TIFF's size upright already.
        on_its_side = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return (image.height, image.width) if on_its_side else image.size
