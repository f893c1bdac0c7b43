"""Which files are inputs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..files.errors import InputError
from ..files.images import IMAGE_SUFFIXES, natural_key

MAX_PIXELS = 4_000_000_000
MAX_SIDE = 200_000


def is_product(path: Path) -> bool:
    """Whether `path` is a Sentinel-1 product: a zip, or a folder of the SAFE layout."""
    if path.is_dir():
        return path.suffix.lower() == ".safe" or (path / "manifest.safe").exists()
    return path.suffix.lower() == ".zip"


def find_inputs(paths: Iterable[Path], leave_out: Path | None = None) -> list[Path]:
    """The named files and products, and those in and under the named folders, each once.

    `leave_out` is a folder of our own pictures, which are not inputs even if it lies among them.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.name == "manifest.safe":
            path = path.parent
        inputs = list(_under(path)) if path.is_dir() and not is_product(path) else [path]
        if leave_out and path.is_dir():
            inputs = [
                p for p in inputs if "_ships" not in p.stem or p.parent.resolve() != leave_out.resolve()
            ]
        if not inputs:
            raise InputError(f"{path}: holds no images or Sentinel-1 products")
        for item in inputs:
            found.setdefault(item.resolve(), item)
    return list(found.values())


def _under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=natural_key):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not is_product(path):
            yield from () if path.is_symlink() else _under(path)
        elif (
            path.is_dir()
            or path.suffix.lower() in IMAGE_SUFFIXES
            or (is_product(path) and path.name.upper().startswith("S1"))
        ):
            yield path
