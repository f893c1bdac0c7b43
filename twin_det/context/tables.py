"""AIS as a table, read by its columns' names: MarineCadastre's, Denmark's and their like."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedReader

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from ..files.errors import InputError
from ..files.text import SEPARATORS, split_fields
from ..files.times import from_iso
from .reports import NUMBERS, Query, Reports, empty_rows

# Each column's names, the likeliest first, in lower case and without units or anything but letters.
_SPELLINGS = {
    "mmsi": "mmsi userid ssvid mmsinumber",
    "time": "basedatetime timestamp datetime datetimeutc positiontimestamp tstamp msgtime dtposutc time",
    "date": "date",
    "lat": "lat latitude y",
    "lon": "lon longitude long lng x",
    "sog": "sog speedoverground speed speedknots",
    "cog": "cog courseoverground course",
    "heading": "heading trueheading hdg",
    "length": "length vessellength shiplength loa",
    "width": "width vesselwidth beam breadth",
    "bow": "a tobow dimbow dimensiontobow",
    "stern": "b tostern dimstern dimensiontostern",
    "name": "vesselname shipname name",
    "type": "vesseltype shiptype shipandcargotype",
    "mobile": "typeofmobile",
}
_NEEDED = ("mmsi", "time", "lat", "lon")
_UNIT = re.compile(r"[(\[].*[)\]]|[\W_](utc|m|kn|kts|knots|deg|degrees|dd)$")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_SPELLED = re.compile(r"(\d+)([-/.])(\d+)\2(\d+)[ T,]+(\d+)[:.](\d\d)(?:[:.](\d\d))?\s*([AP]M)?\s*(.*)")
_BLOCK = 2**22  # bytes


class AisTable:
    def __init__(self, name: str, stream: BufferedReader, head: bytes) -> None:
        self._name, self._stream = name, stream
        lines = head.splitlines(keepends=True)[:50]
        for number, line in enumerate(lines):
            for separator in SEPARATORS.rstrip():
                fields = split_fields(line.decode("utf-8-sig", "replace").strip("\r\n") or " ", separator)
                if set(_NEEDED) <= (columns := _columns(fields)).keys():
                    self._columns, self._count, self._separator = columns, len(fields), separator
                    self._skipped = sum(map(len, lines[: number + 1]))
                    return
        raise InputError(
            f"{name}: expected NMEA sentences, or a table with the columns MMSI, time, latitude and longitude"
        )

    def __call__(self, query: Query) -> Reports:
        reports, dates = Reports(empty_rows(0), {}, {}), _Dates(self._name, "mobile" in self._columns)
        parts, others, rows, placed = [reports.rows], [np.empty(0)], 0, 0

        def skip(row: csv.InvalidRow) -> str:
            reports.unread += bool(row.text.strip(SEPARATORS))
            return "skip"

        for batch in self._batches(skip):
            lon, lat = _numbers(batch["lon"]), _numbers(batch["lat"])
            rows, placed = rows + len(lon), placed + int(((np.abs(lon) <= 181) & (np.abs(lat) <= 91)).sum())
            times = dates.read(batch)
            due = ((times >= query.start) & (times <= query.stop)).any(1)
            written = compute.binary_length(batch["lat"]).to_numpy() > 0
            reports.unread += int((written & (np.isnan(times).all(1) | np.isnan(lon + lat))).sum())
            batch, times = batch.filter(kept := due & query.covers(lon, lat)), times[kept]
            parts.append(self._rows(batch, times[:, 0], reports))
            others.append(times[:, 1])
        if rows > 2 * placed:
            raise InputError(f"{self._name}: expected latitudes and longitudes in decimal degrees")
        reports.rows, other = np.concatenate(parts), np.concatenate(others)
        if 2 * (nameless := reports.rows["mmsi"] < 0).sum() > len(other):
            raise InputError(f"{self._name}: expected each MMSI as up to nine digits")
        reports.rows, other, reports.unread = (
            reports.rows[~nameless],
            other[~nameless],
            reports.unread + int(nameless.sum()),
        )
        if dates.month_first(matters=bool((other != reports.rows["time"]).any())):
            reports.rows["time"] = other
        times = reports.rows["time"]
        reports.rows, reports.span = reports.rows[(times >= query.start) & (times <= query.stop)], dates.span
        return reports

    def _batches(self, skip: Callable[[csv.InvalidRow], str]) -> Iterator[pa.RecordBatch]:
        """Our columns, as text."""
        self._stream.read(self._skipped)
        if not self._stream.peek(1):
            return
        every, wanted = list(map(str, range(self._count))), list(map(str, self._columns.values()))
        reading = csv.ReadOptions(use_threads=False, block_size=_BLOCK, column_names=every)
        parsing = csv.ParseOptions(delimiter=self._separator, invalid_row_handler=skip)
        texts = dict.fromkeys(wanted, pa.string())
        converting = csv.ConvertOptions(check_utf8=False, include_columns=wanted, column_types=texts)
        for batch in csv.open_csv(self._stream, reading, parsing, converting):
            yield batch.rename_columns(list(self._columns))

    def _rows(self, batch: pa.RecordBatch, times: np.ndarray, reports: Reports) -> np.ndarray:
        rows = empty_rows(len(batch))
        rows["time"], rows["mmsi"] = times, _mmsi(batch["mmsi"])
        for name in self._columns.keys() & NUMBERS[1:]:
            rows[name] = _numbers(batch[name])
        if "mobile" in self._columns:  # whatever their numbers, these are no vessels
            still = compute.match_substring_regex(batch["mobile"], "base|aton|airborne", ignore_case=True)
            rows["mmsi"][still.to_numpy(zero_copy_only=False)] = 0
        for kind, known in (("name", reports.names), ("type", reports.types)):
            if kind in self._columns:
                pairs = pa.table([rows["mmsi"], batch[kind].cast(pa.binary())], ["mmsi", "text"])
                for pair in pairs.group_by(["mmsi", "text"], use_threads=False).aggregate([]).to_pylist():
                    if (text := pair["text"].decode(errors="replace").strip()).lower() not in (
                        "",
                        "undefined",
                        "unknown",
                    ):
                        known[pair["mmsi"]] = text
        return rows


def _columns(fields: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[^a-z]", "", _UNIT.sub("", field.lower().strip())) for field in fields]
    found = {
        ours: plain.index(spelling)
        for ours, spellings in _SPELLINGS.items()
        for spelling in reversed(spellings.split())
        if spelling in plain
    }
    if "date" in found and "time" not in found:
        found["time"] = found.pop("date")
    elif "time" in found and plain[found["time"]] != "time":
        found.pop("date", None)
    return found


def _mmsi(texts: pa.Array) -> np.ndarray:
    """Without what a spreadsheet adds to a whole number. -1 for a cell that is none, as 3.68E+08 is not."""
    digits = compute.replace_substring_regex(texts, r"[.,]00?$|[\s\p{Z}.,']", "")
    whole = compute.if_else(compute.match_substring_regex(digits, r"^\d{1,9}$"), digits, "-1")
    return np.asarray(whole.cast(pa.int64()).to_numpy())


def _numbers(texts: pa.Array) -> np.ndarray:
    """NaN for a cell that is none."""
    texts = compute.if_else(compute.greater(compute.binary_length(texts), 0), texts, None)
    try:
        numbers = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        texts = compute.replace_substring(compute.ascii_trim_whitespace(texts), ",", ".")
        texts = compute.replace_substring(texts, "\N{MINUS SIGN}", "-")
        numbers = compute.if_else(compute.match_substring_regex(texts, _NUMBER), texts, None).cast(
            pa.float64()
        )
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


class _Dates:
    """Reads each date with its day first and with its month first, until the whole file has shown which."""

    def __init__(self, name: str, danish: bool) -> None:
        self._name, self._danish = name, danish
        self._known: dict[bytes, tuple[float, float]] = {}
        self._only = np.zeros(2, bool)  # whether some date can be read in the one way alone
        self._example, self._first, self._last = "", np.inf, -np.inf

    @property
    def span(self) -> tuple[float, float]:
        return self._first, self._last

    def read(self, batch: pa.RecordBatch) -> np.ndarray:
        texts = batch["time"]
        if "date" in batch.schema.names:
            texts = compute.binary_join_element_wise(batch["date"], texts, " ")
        if len(texts) and re.search(rb":\d\d[.,]\d", texts.cast(pa.binary())[0].as_py()):
            texts = compute.replace_substring_regex(texts, r"(:\d\d)[.,]\d+", r"\1")  # or few would repeat
        coded = texts.cast(pa.binary()).dictionary_encode()
        if len(self._known) > 500_000:
            self._known.clear()
        spelled = coded.dictionary.to_pylist()
        self._known |= {
            text: self._parse(text.decode(errors="replace")) for text in spelled if text not in self._known
        }
        times = np.reshape([self._known[text] for text in spelled], (-1, 2))
        self._only |= (np.isfinite(times) & np.isnan(times[:, ::-1])).any(0)
        self._first, self._last = (
            np.fmin.reduce(times, None, initial=self._first),
            np.fmax.reduce(times, None, initial=self._last),
        )
        return times[coded.indices.to_numpy()]

    def month_first(self, matters: bool) -> bool:
        if self._example and self._first == np.inf:
            raise InputError(
                f"{self._name}: cannot read the time {self._example!r}; write it as 2024-03-09T14:00:00"
            )
        if matters and (self._only.all() or not (self._only.any() or self._danish)):
            raise InputError(
                f"{self._name}: cannot tell the day from the month in its dates; write them as 2024-03-09"
            )
        return bool(self._only[1])

    def _parse(self, text: str) -> tuple[float, float]:
        text = text.strip().upper()
        self._example = self._example or text[:40]
        if re.fullmatch(r"\d{10}(\d{3})?(\.\d*)?", text):
            return (float(text[:10]),) * 2
        if not (match := _SPELLED.fullmatch(text)):
            return (_moment(text) if re.search(r"\d[T ]\d", text) else np.nan,) * 2
        a, mark, b, c, hour, minute, second, half, zone = match.groups()
        hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
        clock = f"{hours:02}:{minute}:{second or '00'}{zone}"
        year = a if len(a) == 4 else c.rjust(4, "#").replace("##", "20")
        orders = [(b, c)] if len(a) == 4 else [(b, a)] if mark == "." else [(b, a), (a, b)]
        times = [_moment(f"{year}-{month:0>2}-{day:0>2}T{clock}") for month, day in orders]
        return times[0], times[-1]


def _moment(text: str) -> float:
    with suppress(ValueError):
        return from_iso(text)
    return np.nan
