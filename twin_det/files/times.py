"""Moments as Unix times, from the ways that people and products write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from .errors import InputError

_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)-?(\d\d)-?(\d\d)[t_-]?(\d\d)-?(\d\d)-?(\d\d)(?!\d)", re.IGNORECASE
)
_PRODUCT = re.compile(
    r"\d{8}t\d{6}|capella|umbra|iceye|(?<![a-z])(s1[a-d]|rs2|rcm\d|csk|csg|alos)", re.IGNORECASE
)
_LONGEST_PASS = 600  # seconds. A later time in a name says when it was processed


def iso(time: float) -> str:
    return (
        datetime.fromtimestamp(round(time, 3), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    )


def from_iso(text: str) -> float:
    """UTC, unless it names an offset."""
    moment = datetime.fromisoformat(re.sub(r"\s*UTC$", "", text.strip().upper()))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def parse_time(given: str | datetime) -> float:
    with suppress(ValueError):
        if re.search(r"\d[T ]\d\d:?\d\d", text := str(given).upper()):
            return from_iso(text)
    raise InputError(f"time {given}: expected a date and a time of day, such as 2024-03-09T14:00:00Z")


def times_in_name(name: str) -> tuple[float, float] | None:
    """The start and the end of the pass, from a name such as Sentinel-1's, HyP3's, ICEYE's or Umbra's."""
    times = []
    if not _PRODUCT.search(name):  # a camera's or a screenshot's name is in local time
        return None
    for match in _IN_NAME.finditer(name):
        with suppress(ValueError):
            times.append(from_iso("{}-{}-{}T{}:{}:{}".format(*match.groups())))
    if not times:
        return None
    return times[0], times[1] if len(times) > 1 and 0 < times[1] - times[0] < _LONGEST_PASS else times[0]
