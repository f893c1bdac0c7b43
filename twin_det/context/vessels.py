"""Where each AIS vessel was at the moment of the pass. Places are x + iy, in metres east and north."""

from dataclasses import dataclass

import numpy as np

KNOT = 1852 / 3600
_FASTEST = 40.0  # metres a second, above which a report is a jump and not a voyage
_RECKONED = 1800.0  # the most seconds by which a course is carried on from one report
_GPS_M, _SWING_M = 12.0, 180.0  # a report's error, and how far a ship strays about its anchor
_MANOEUVRE = 0.012  # metres a second squared, at 12 knots
_TYPES = {
    30: "Fishing", 31: "Towing", 32: "Towing", 33: "Dredging", 34: "Diving", 35: "Military", 36: "Sailing",
    37: "Pleasure", 50: "Pilot", 51: "Search and rescue", 52: "Tug", 53: "Port tender", 54: "Anti-pollution",
    55: "Law enforcement", 58: "Medical",
}  # fmt: skip
_DECADES = {2: "Wing in ground", 4: "High-speed craft", 6: "Passenger", 7: "Cargo", 8: "Tanker"}


@dataclass
class Vessel:
    mmsi: int
    place: complex  # of its middle
    velocity: complex
    heading: complex  # of length 1, or 0 if it is not known
    doubt: float  # the standard deviation of its place in any direction, in metres
    doubt_along: float  # and further along its heading
    silence: float  # seconds to its nearest report
    length: float
    width: float


def is_vessel(mmsi: np.ndarray) -> np.ndarray:
    """Not a shore station (00…), an aircraft (111…), an aid to navigation (99…) or a beacon (97…)."""
    leading = mmsi // 1_000_000
    return np.asarray((leading >= 10) & (leading != 111) & (leading // 10 != 99) & (leading // 10 != 97))


def type_name(text: str) -> str:
    """ITU-R M.1371's codes in words. Words stay as they are."""
    code = text.removesuffix(".0")
    if not code.isdecimal():
        return text
    return _TYPES.get(int(code)) or _DECADES.get(int(code) // 10, "Other") if int(code) else ""


def at_time(reports: np.ndarray, places: np.ndarray, time: float) -> Vessel | None:
    """From one vessel's reports in order, and their places. None if they are all too long ago."""
    sane = _without_jumps(reports["time"], places)
    reports, places = reports[sane], places[sane]
    times, after = reports["time"], int(np.searchsorted(reports["time"], time))
    near = [index for index in (after - 1, after) if 0 <= index < len(times)]
    nearest = min(near, key=lambda index: abs(times[index] - time))
    velocities, silence = [_velocity(reports, places, index) for index in near], abs(times[nearest] - time)
    if len(near) == 2:
        place, velocity, doubt = _between(times[near] - time, places[near], np.array(velocities))
    elif silence > _RECKONED and abs(velocities[0]) > 0.3:
        return None
    else:
        velocity = velocities[0] * (abs(velocities[0]) > 0.3)
        place, doubt = places[nearest] + velocity * (time - times[nearest]), _astray(silence, abs(velocity))
    heading, (length, width, bow, stern) = (
        _heading(reports[nearest], velocity),
        map(_usual, (reports[name] for name in ("length", "width", "bow", "stern"))),
    )
    # Its antenna is seldom amidships.
    placed = heading and bow + stern > 0
    place += heading * (bow - stern) / 2 if placed else 0
    unplaced = 0.0 if placed else 0.25 * np.nan_to_num(length, nan=40)
    doubt = float(np.sqrt(doubt**2 + _GPS_M**2 + (0 if heading else unplaced**2 / 2)))
    return Vessel(
        int(reports["mmsi"][0]),
        place,
        velocity,
        heading,
        doubt,
        unplaced * abs(heading),
        silence,
        length,
        width,
    )


def _without_jumps(times: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A report that is out of reach of both its neighbours is a bad fix, or another ship with that number."""
    leaps = np.abs(np.diff(places)) > _FASTEST * np.diff(times) + 300
    lone = np.append(False, leaps) & np.append(leaps, False)
    return ~lone


def _velocity(reports: np.ndarray, places: np.ndarray, index: int) -> complex:
    speed, course = reports["sog"][index] * KNOT, reports["cog"][index]
    if speed < 0.2:
        return 0j
    if np.isfinite(speed + course):
        return complex(speed * _bearing(course))
    first, last = max(index - 1, 0), min(index + 1, len(places) - 1)
    return complex((places[last] - places[first]) / max(reports["time"][last] - reports["time"][first], 1))


def _between(times: np.ndarray, places: np.ndarray, velocities: np.ndarray) -> tuple[complex, complex, float]:
    """A cubic through two reports with their velocities, at time 0: its place, velocity and doubt."""
    span = times[1] - times[0]
    share, mean = -times[0] / span, (places[1] - places[0]) / span
    early, late = velocities - mean
    bend = share * (1 - share)
    place = places[0] + span * (share * mean + bend * ((1 - share) * early - share * late))
    velocity = mean + (1 - share) * (1 - 3 * share) * early - share * (2 - 3 * share) * late
    speed = max(abs(mean), *np.abs(velocities))
    doubt = np.hypot(_astray(span * bend, speed) / 2, 0.25 * span * bend * (abs(early) + abs(late)))
    return complex(place), complex(velocity), float(doubt)


def _astray(seconds: float, speed: float) -> float:
    """How far a ship may be from where its last course would have taken it."""
    turning = min(_MANOEUVRE * speed / 6 * seconds**2 / 8, 0.3 * speed * seconds)
    return float(np.hypot(min(0.1 * seconds, _SWING_M), 0.03 * speed * seconds + turning))


def _heading(report: np.void, velocity: complex) -> complex:
    if np.isfinite(report["heading"]) and (abs(velocity) < 1 or np.isnan(report["cog"])):
        return _bearing(report["heading"])
    if abs(velocity) < 1:
        return 0j
    leeway = np.nan_to_num(report["heading"] - report["cog"])
    return complex(velocity / abs(velocity) * np.exp(-1j * np.radians(leeway)))


def _bearing(degrees: float) -> complex:
    return complex(1j * np.exp(-1j * np.radians(degrees)))


def _usual(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(known[len(known) // 2]) if len(known) else np.nan
