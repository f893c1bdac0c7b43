"""A zipped product, unpacked for as long as it is read. GDAL would read it in place, but check no CRC."""

import copy
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from isal import isal_zlib

from ..files.errors import InputError, blame
from .products import SIDECAR_SUFFIXES, Source, files_of, is_raster, scenes_among

_FAILURES: tuple[Any, ...] = zipfile.BadZipFile, isal_zlib.error, EOFError, RuntimeError
_MAX_BYTES = 2**35
_PIECE = 2**19  # bytes that stay in a core's cache from inflating to writing


@contextmanager
def unpacked(path: Path) -> Iterator[Source]:
    """The one scene in a zip, in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="twin-det-") as name:
        with (
            blame(path, "is damaged or not a zip; fetch it again", *_FAILURES),
            zipfile.ZipFile(path) as archive,
        ):
            members = {
                Path(name, item.filename): item
                for item in archive.infolist()
                if not item.is_dir()
                and not any(part.startswith((".", "/")) for part in Path(item.filename).parts)
            }
            scene, files = _one_scene(path, list(members))
            size = sum(members[file].file_size for file in files)
            if size > (room := min(_MAX_BYTES, shutil.disk_usage(name).free)):
                raise InputError(
                    f"{path}: unpacks to {size:,} bytes, and there is room for {room:,} in {name}"
                )
            for file in files:
                file.parent.mkdir(parents=True, exist_ok=True)
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda file: _extract(archive, members[file], file), files))
        try:
            yield scene
        except InputError as error:
            raise InputError(str(error).replace(name, str(path))) from error


def _extract(archive: zipfile.ZipFile, item: zipfile.ZipInfo, file: Path) -> None:
    """ISA-L inflates and checks speckle several times as fast as the zlib that `zipfile` uses."""
    with file.open("wb") as output:
        if item.compress_type != zipfile.ZIP_DEFLATED:
            with archive.open(item) as member:
                return shutil.copyfileobj(member, output)
        raw = copy.copy(item)
        raw.compress_type, raw.file_size = zipfile.ZIP_STORED, item.compress_size
        del raw.CRC  # which is of the inflated bytes
        inflater, crc = isal_zlib.decompressobj(-15), 0
        with archive.open(raw) as member:
            while not inflater.eof and output.tell() <= item.file_size:
                packed = inflater.unconsumed_tail or member.read(_PIECE // 4)
                if not (piece := inflater.decompress(packed, _PIECE)) and not packed:
                    break
                crc = isal_zlib.crc32(piece, crc)
                output.write(piece)
        if (output.tell(), crc) != (item.file_size, item.CRC):
            raise zipfile.BadZipFile(f"bad size or CRC-32 of {item.filename}")


def _one_scene(path: Path, files: list[Path]) -> tuple[Source, list[Path]]:
    """It, and the files that it needs."""
    scenes: list[Source] = list({file.parent.parent for file in files if file.parent.name == "measurement"})
    needed = [file for file in files if file.parent.name in ("measurement", "annotation")]
    if not scenes:
        names = {file.name.lower() for file in files}
        scenes = scenes_among(file for file in files if is_raster(file, names))[0]
        needed = [file for scene in scenes for file in files_of(scene)]
        needed += [file for file in files if file.suffix.lower() in SIDECAR_SUFFIXES]
    if len(scenes) != 1:
        raise InputError(f"{path}: expected one scene in this zip, and found {len(scenes)}; unpack it first")
    return scenes[0], needed
