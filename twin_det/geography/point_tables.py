"""Tables of places, with the columns lon, lat and perhaps radius_m."""

from pathlib import Path

import numpy as np

from ..files.errors import InputError, blame
from ..files.tables import Header, check_decimal_marks, is_summary, read_header
from ..files.text import split_fields, text_lines, to_number

_SPELLINGS = dict.fromkeys(("long", "lng", "longitude", "x"), "lon") | dict.fromkeys(("latitude", "y"), "lat")


def read_points(path: Path, default_radius_m: float) -> np.ndarray:
    """Rows of lon, lat, radius. The header, found below any title lines, also tells the separator."""
    with blame(path, "not a readable table"):
        lines = iter(text_lines(path, strip=" "))
    header = next(filter(None, (read_header(line, ("lon", "lat"), _SPELLINGS) for _, line in lines)), None)
    if header is None:
        raise InputError(f"{path}: needs a header that names the columns lon and lat")
    if "radius" not in header.names and any("radius" in name for name in header.names):
        raise InputError(f"{path}: give the radius in metres, in a column named radius_m")
    rows, marked = [], []
    for number, line in lines:
        fields = split_fields(line, header.separator)
        if any(fields) and line != header.line and not is_summary(line, header):
            with blame(f"{path}, line {number}", "expected lon and lat in decimal degrees"):
                lon, lat, radius = _cells(fields, header)
                row = to_number(lon), to_number(lat), to_number(radius) if radius else default_radius_m
                if not (abs(row[0]) <= 360 and abs(row[1]) <= 90 and 0 <= row[2] < 1e6):
                    raise ValueError(f"{list(row)} is out of range")
            rows.append(row)
            # Degrees never reach a thousand, but their decimal commas make a point in a radius doubtful.
            marked += [radius, lon, lat] if "." in radius else [radius]
    check_decimal_marks(path, marked)
    return np.array(rows).reshape(-1, 3)


def _cells(fields: list[str], header: Header) -> list[str]:
    if any(fields[len(header.names) :]):
        raise ValueError("it has more fields than the header")
    named = dict(reversed(list(zip(header.names, fields, strict=False))))
    return [named.get(name, "") for name in ("lon", "lat", "radius")]
