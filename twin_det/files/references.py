"""The other files that GDAL reads for a raster, none of which may lead to the network."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from .errors import InputError, blame

_HEADER = 2**15  # more than any of GDAL's drivers looks at to know a file for its own
_MAX_SOURCES = 10_000


def is_virtual(path: Path) -> bool:
    return bool(re.match(rb"(?s)[^<]{0,8}(<[?!][^>]*>\s*)*<VRTDataset", _text_at_start(path)))


def check_plain(path: Path) -> None:
    """GDAL opens a VRT's sources and a raster's masks with any driver. Those for the web want XML or JSON."""
    if re.search(rb'<[A-Za-z_]{6}|"\w{4,}"\s*:', _text_at_start(path)[:1024]):
        raise InputError(f"{path}: describes data that is elsewhere; only files on this machine are read")


def virtual_sources(path: Path) -> list[Path]:
    """Every file that a VRT names, through the VRTs among them too."""
    found, waiting = {path.resolve(): path}, [path]
    while waiting:
        for source in _named_files(waiting.pop()):
            if source.resolve() not in found:
                found[source.resolve()] = source
                waiting += [source] if is_virtual(source) else []
        if len(found) > _MAX_SOURCES:
            raise InputError(f"{path}: names more than {_MAX_SOURCES:,} files")
    return list(found.values())[1:]


def _named_files(vrt: Path) -> Iterator[Path]:
    with blame(vrt, "not a readable VRT", ElementTree.ParseError):
        root = ElementTree.parse(vrt).getroot()
    notes = {
        id(item) for block in root.iter("Metadata") if not block.get("domain") for item in block.iter("MDI")
    }
    for element in (element for element in root.iter() if id(element) not in notes):
        settings = {key.rpartition("}")[2].lower(): value for key, value in element.attrib.items()}
        texts = {element.tag.rpartition("}")[2]: (element.text or "").strip()} | settings
        role = settings.get("name") or settings.get("key") or ""
        for name, text in texts.items():
            a_file = re.search(r"(filename|dataset|path|_file|_dem)(_\d+)?$", name, re.I) or (
                name not in settings and re.search(r"filename|dataset|_file|_dem$", role, re.I)
            )
            if text and a_file:
                relative = settings.get("relativetovrt", "0").lower() not in ("0", "false", "no")
                file = vrt.parent / text if relative else Path(text)
                if re.search(r"^/vsi|^\w{2,}:|[<{]", text) or not file.is_file():
                    raise InputError(f"{vrt}: names a source that is not a file on this machine")
                yield file


def _text_at_start(path: Path) -> bytes:
    with blame(path, "not a readable raster"), path.open("rb") as file:
        return file.read(_HEADER).partition(b"\0")[0]
