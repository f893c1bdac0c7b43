"""Finding and reading ordinary pictures."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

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


def read_image(path: Path | str) -> np.ndarray:
    """A picture as H×W×3 uint8 RGB, upright. Deeper pixels are scaled so that the brightest is 255."""
    with blame(path, "not a readable image", Image.DecompressionBombError), Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith(("I", "F")):
            deep = np.nan_to_num(np.asarray(upright, np.float32)).clip(0)
            upright = Image.fromarray(np.rint(deep * (255 / (deep.max() or 1))).astype(np.uint8))
        return np.array(upright.convert("RGB"))


def image_size(path: Path | str) -> tuple[int, int]:
    """The width and height that `read_image` would give, from the header alone."""
    with blame(path, "not a readable image", Image.DecompressionBombError), Image.open(path) as image:
        on_its_side = image.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return (image.height, image.width) if on_its_side else image.size
