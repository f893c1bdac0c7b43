"""AIS reports near a scene, from any number of files."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from gzip import GzipFile
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..files.errors import InputError, blame

NUMBERS = ("time", "lon", "lat", "sog", "cog", "heading", "length", "width", "bow", "stern")
REPORT = np.dtype([("mmsi", np.int64), *((name, float) for name in NUMBERS)])  # NaN where not available
_LIMITS = {
    "sog": (0, 102.2),
    "cog": (0, 359.95),
    "heading": (0, 359.5),
    "length": (1, 510),
    "width": (1, 125),
}
_SUFFIXES = (".csv", ".tsv", ".txt", ".nmea", ".nm4", ".ais", ".log", ".zip", ".gz")
HEAD = 2**16  # bytes, in which a file shows what it is


class Query(NamedTuple):
    start: float
    stop: float
    lon: float  # the middle of the area, and how far it reaches in degrees
    lat: float
    lon_reach: float
    lat_reach: float

    def covers(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Never longitude 181 or latitude 91, which stand for no position."""
        near = (np.abs((lon - self.lon + 180) % 360 - 180) <= self.lon_reach) & (
            np.abs(lat - self.lat) <= self.lat_reach
        )
        return np.asarray(near & (np.abs(lon) <= 180) & (np.abs(lat) <= 90))


@dataclass
class Reports:
    rows: np.ndarray
    names: dict[int, str]  # by MMSI
    types: dict[int, str]
    span: tuple[float, float] | None = None  # of all that the file holds, where reading has shown it
    unread: int = 0  # rows that were damaged


def empty_rows(count: int) -> np.ndarray:
    rows = np.zeros(count, REPORT)
    for name in NUMBERS:
        rows[name] = np.nan
    return rows


class AisFiles:
    """A file is read again for each scene, unless it has shown that it is of another time."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._spans: dict[Path, tuple[float, float]] = {}
        self.files = ais_files(paths)
        for path in self.files:  # a file of another kind is reported now
            for name, stream in _streams(path):
                with _blamed(name):
                    _reader(name, stream)

    def read(self, query: Query) -> Reports:
        """Sorted by vessel and time, with each report once."""
        parts = []
        for path in self.files:
            first, last = self._spans.get(path, (-np.inf, np.inf))
            if first <= query.stop and last >= query.start:
                read = []
                for name, stream in _streams(path):
                    with _blamed(name):
                        read.append(_reader(name, stream)(query))
                if spans := [part.span for part in read if part.span] * all(part.span for part in read):
                    self._spans[path] = float(np.min(spans)), float(np.max(spans))
                parts += read
        rows = np.concatenate([empty_rows(0), *(part.rows for part in parts)])
        rows = rows[np.lexsort((rows["time"], rows["mmsi"]))]
        rows = rows[(np.diff(rows["mmsi"], prepend=-1) != 0) | (np.diff(rows["time"], prepend=np.nan) != 0)]
        rows["cog"] += 409.6 * (rows["cog"] < 0)  # MarineCadastre has stored its 12 bits with a sign
        for name, (least, most) in _LIMITS.items():
            rows[name][~((rows[name] >= least) & (rows[name] <= most))] = np.nan
        names, types = (
            {key: text for part in parts for key, text in getattr(part, kind).items()}
            for kind in ("names", "types")
        )
        return Reports(rows, names, types, unread=sum(part.unread for part in parts))


def ais_files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        found = (
            [file for file in sorted(path.rglob("*")) if _is_listed(file.name)] if path.is_dir() else [path]
        )
        if not found:
            raise InputError(f"{path}: holds no AIS files ({', '.join(_SUFFIXES)})")
        files += found
    return files


def _is_listed(name: str) -> bool:
    base = Path(name).name.lower()
    return base.endswith(_SUFFIXES) and not base.startswith((".", "readme"))


def _streams(path: Path) -> Iterator[tuple[str, BufferedReader]]:
    raw: Any
    with _blamed(path):
        if path.suffix.lower() != ".zip":
            with GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb", buffering=0) as raw:
                yield str(path), BufferedReader(raw, HEAD)
            return
        with zipfile.ZipFile(path) as archive:
            if not (members := list(filter(_is_listed, archive.namelist()))):
                raise InputError(f"{path}: holds no AIS files")
            for member in members:
                with archive.open(member) as raw:
                    yield f"{path}/{member}", BufferedReader(raw, HEAD)


@contextmanager
def _blamed(name: object) -> Iterator[None]:
    with blame(name, "not a readable AIS file", zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        yield


def _reader(name: str, stream: BufferedReader) -> Any:
    from . import nmea, tables

    head = stream.peek(HEAD)
    if b"\0" in head[:1000]:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8")
    return (nmea.NmeaFile if nmea.SENTENCE.search(head) else tables.AisTable)(name, stream, head)
