"""Finding the scenes among the files and folders that a user names."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..files.errors import InputError
from ..files.images import natural_key
from ..files.references import is_virtual, virtual_sources
from ..files.remote import Remote, is_remote
from ..outputs.drawings import is_drawing
from ..rasters.products import SIDECAR_SUFFIXES, Source, files_of, is_raster, is_safe, scenes_among


def find_scenes(names: Iterable[Path | str]) -> tuple[list[Source], list[Path]]:
    """The scenes that are named or under the named folders, each once; and what was skipped there."""
    named: dict[Path, Path] = {}
    listed: set[Path] = set()
    skipped: list[Path] = []
    remote: dict[str, Source] = {}
    for name in names:
        if is_remote(name):
            source = Remote(str(name))
            if remote.setdefault(str(source), source) != source:
                raise InputError(f"{source}: is given twice, with different parameters")
            continue
        if not (path := Path(name)).exists():
            raise InputError(f"{path}: no such file or folder")
        path = path.parent if path.name == "manifest.safe" else path
        if path.is_dir() and not is_safe(path):
            if not (found := list(_under(path, skipped))):
                raise InputError(f"{path}: holds no images or radar products")
            listed.update(found)
        else:
            found = [path]
        for item in found:
            named.setdefault(item.resolve(), item)
    for vrt in [path for path in named.values() if path.suffix.lower() == ".vrt"]:
        parts = (named.get(part.resolve()) for part in parts_of(vrt))
        skipped += [named.pop(part.resolve()) for part in parts if part and part != vrt and part in listed]
    scenes, companions = scenes_among(named.values())
    return [*scenes, *remote.values()], skipped + companions


def parts_of(source: Source) -> list[Path]:
    """The files that hold a scene's pixels, as far as they can be told."""
    parts = []
    for path in files_of(source):
        folder = path.with_suffix(".data") if path.suffix.lower() == ".dim" else path
        parts += [path, *sorted(folder.rglob("*"))] if folder.is_dir() else [path]
        try:
            parts += virtual_sources(path) if path.suffix.lower() == ".vrt" and is_virtual(path) else []
        except InputError:  # it is reported when its turn comes
            continue
    return parts


def _under(folder: Path, skipped: list[Path]) -> Iterator[Path]:
    paths = sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural_key)
    names = {path.name.lower() for path in paths}
    for path in paths:
        suffix = path.suffix.lower()
        if is_safe(path) or (suffix == ".zip" and path.name.upper().startswith("S1")):
            yield path
        elif path.is_dir() and not path.is_symlink():
            if not (suffix == ".data" and f"{path.stem}.dim".lower() in names):
                yield from _under(path, skipped)
        elif not path.is_dir() and is_raster(path, names) and not is_drawing(path):
            yield path
        elif suffix not in SIDECAR_SUFFIXES:
            skipped.append(path)
