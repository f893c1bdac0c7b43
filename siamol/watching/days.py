"""A watch's folder for each day, kept within a size."""

import csv
import io
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from twin_det.files.outputs import writing

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_KINDS = ("snapshots/[0-9]*.jpg", "tracks.csv", "events.csv")  # in the order in which they are given up
_AFTER_TRIMMING = 0.9  # of the limit
_TAIL = 4096  # bytes, which hold any row
_log = logging.getLogger(__name__)


def stamp(time: float) -> str:
    """ISO 8601, in the machine's time zone and with its offset."""
    return datetime.fromtimestamp(time).astimezone().isoformat(timespec="milliseconds")


class Days:
    """Only the files that it writes are counted, and only those are deleted."""

    def __init__(self, folder: Path, limit: float) -> None:
        self.folder, self._limit = folder, limit
        self._used = sum(_size(file) for file in self._files())
        self._opened: set[Path] = set()

    def append(self, day: str, name: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        if not rows:
            return
        path, text = self.folder / day / name, io.StringIO()
        if path not in self._opened:
            self.last_line(day, name)
            self._opened = {other for other in self._opened if other.parent == path.parent} | {path}
        path.parent.mkdir(exist_ok=True)
        with writing(path), path.open("ab") as file:
            csv.writer(text, lineterminator="\n").writerows([header] * (not file.tell()) + list(rows))
            self._used += file.write(text.getvalue().encode()) * _copies(path)

    def last_line(self, day: str, name: str) -> str:
        """A line that a kill or a full disk cut short is taken off first."""
        with suppress(FileNotFoundError), (self.folder / day / name).open("rb+") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
            whole, end, torn = file.read().rpartition(b"\n")
            if torn:
                file.truncate(start + len(whole + end))
            return whole.strip().rpartition(b"\n")[2].decode(errors="replace")
        return ""

    def save_snapshot(self, day: str, number: int, jpeg: bytes) -> str:
        """Returns its name in the day's folder."""
        path = self.folder / day / (name := f"snapshots/{number}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing(path), path.open("wb") as file:
            self._used += file.write(jpeg)
            file.flush()
            os.fsync(file.fileno())
        return name

    def make_room(self) -> list[str]:
        """Delete the oldest snapshots, then tracks, then events. Returns the days whose events went."""
        if self._used <= self._limit:
            return []
        files, days = list(self._files()), []
        self._used = sum(map(_size, files))
        for count, file in enumerate(files):
            if self._used <= _AFTER_TRIMMING * self._limit:
                _log.warning(f"{self.folder}: is full; deleted its {count} oldest files")
                break
            self._used -= _size(file)
            file.unlink()
            days += [file.parent.name] * (file.name == "events.csv")
            for parent in file.relative_to(self.folder).parents[:-1]:
                with suppress(OSError):  # it still holds something
                    (self.folder / parent).rmdir()
        return days

    def _files(self) -> Iterator[Path]:
        days = sorted(day for day in self.folder.iterdir() if _DAY.fullmatch(day.name))
        for kind in _KINDS:
            for day in days:
                ours = (file for file in day.glob(kind) if file.suffix == ".csv" or file.stem.isdecimal())
                yield from sorted(ours, key=lambda file: (len(file.name), file.name))


def _copies(file: Path) -> int:
    """An event takes about twice its row's bytes in the database."""
    return 3 if file.name == "events.csv" else 1


def _size(file: Path) -> int:
    return file.stat().st_size * _copies(file)
