"""AIS as NMEA sentences, each with its time in a tag block, before it or after it."""

import re
from contextlib import suppress
from functools import lru_cache
from io import BufferedReader
from typing import Any

import numpy as np

from ..files.errors import InputError
from ..files.times import from_iso
from .reports import REPORT, Query, Reports, empty_rows

SENTENCE = re.compile(rb"![A-Z]{2}VD[MO],(\d),(\d),(\w*),(\w?),([0-W`-w])[^*]*\*[0-9A-Fa-f]{2}")
_TAGGED = re.compile(rb"[\\,]c:(\d{10})")
_STAMP = re.compile(
    rb"(?<![\w.])(\d{10})(?:\d{3})?(?!\w)|(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.\d+)?([-+]\d\d:?\d\d)?"
)
_POSITIONS, _DESCRIPTIONS = b"1234BCEK", b"5H"  # message types, by their payloads' first letters
_DESCRIBED = 6 * 3600  # seconds around a query, in which a vessel's name and size are taken
_FIELDS = {"lon": "lon", "lat": "lat", "sog": "speed", "cog": "course", "heading": "heading"}


class NmeaFile:
    def __init__(self, name: str, stream: BufferedReader, head: bytes) -> None:
        self._stream = stream
        sentences = ((line, SENTENCE.search(line)) for line in head.splitlines())
        if not any(match and _time(line, match) for line, match in sentences):
            raise InputError(
                f"{name}: its sentences have no time stamps, so they cannot be set beside a scene"
            )

    def __call__(self, query: Query) -> Reports:
        from pyais import decode
        from pyais.exceptions import AISBaseException

        reports, rows, first, last = Reports(empty_rows(0), {}, {}), [], np.inf, -np.inf
        sizes: dict[int, tuple[float, ...]] = {}
        begun: dict[tuple[bytes, ...], tuple[float, list[bytes]]] = {}
        for line in self._stream:
            if not (match := SENTENCE.search(line)):
                continue
            count, number, key = int(match[1]), int(match[2]), match.group(3, 4)
            time, parts = (_time(line, match), []) if number == 1 else begun.pop(key, (0, []))
            if not time:
                continue
            first, last = min(first, time), max(last, time)
            reach = (
                _DESCRIBED if parts or match[5] in _DESCRIPTIONS else 0 if match[5] in _POSITIONS else -np.inf
            )
            if not query.start - reach <= time <= query.stop + reach:
                continue
            if number < count:
                begun[key] = time, [*parts, match[0]]
                continue
            try:
                message = decode(*parts, match[0], error_if_checksum_invalid=True)
            except (AISBaseException, ValueError):
                reports.unread += 1
                continue
            _describe(message, reports, sizes)
            if (row := _row(message, time)) and query.covers(row[2], row[3]):
                rows.append(row)
        unknown = (np.nan,) * 4
        reports.rows = np.array([(*row, *sizes.get(row[0], unknown)) for row in rows], REPORT)
        reports.span = first - _DESCRIBED, last + _DESCRIBED
        return reports


def _time(line: bytes, sentence: re.Match[bytes]) -> float:
    before = line[: sentence.start()]
    if tagged := _TAGGED.search(before):
        return float(tagged[1])
    stamp = _STAMP.search(before) or _STAMP.search(line, sentence.end())
    return 0.0 if not stamp else float(stamp[1]) if stamp[1] else _written(stamp[2] + (stamp[3] or b""))


@lru_cache(4096)
def _written(text: bytes) -> float:
    with suppress(ValueError):
        return from_iso(text.decode())
    return 0.0


def _row(message: Any, time: float) -> tuple[Any, ...] | None:
    values = {ours: getattr(message, theirs, None) for ours, theirs in _FIELDS.items()}
    if values["lat"] is None or values["lon"] is None:
        return None
    if message.msg_type == 27 and values["sog"] == 63:  # the long-range report's own "not available"
        values["sog"] = None
    vessel = 0 if message.msg_type in (4, 21) else message.mmsi  # base stations and aids to navigation
    return vessel, time, *(np.nan if value is None else value for value in values.values())


def _describe(message: Any, reports: Reports, sizes: dict[int, tuple[float, ...]]) -> None:
    if name := getattr(message, "shipname", None):
        reports.names[message.mmsi] = name
    if kind := getattr(message, "ship_type", None):
        reports.types[message.mmsi] = str(int(kind))
    sides = [getattr(message, f"to_{side}", None) or 0 for side in ("bow", "stern", "port", "starboard")]
    if any(sides):
        sizes[message.mmsi] = sides[0] + sides[1], sides[2] + sides[3], sides[0], sides[1]
