"""From each frame's estimates to what happened: arrivals, crossings and departures."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..tracking.states import Estimate, State
from ..video.counting import Line, Side
from .ground import Ground

ARRIVAL, CROSSING, DEPARTURE = "arrival", "crossing", "departure"
CAMERA_LOST, CAMERA_BACK = "camera lost", "camera back"
_SMOOTHING = 3.0  # seconds over which a velocity is averaged
_STILL = 0.004  # of a ship's length in a second
_WELL_SEEN = 0.7  # of the largest that its box has been


class Picture(NamedTuple):
    pixels: np.ndarray
    estimates: dict[int, Estimate]


class Event(NamedTuple):
    time: float  # Unix time
    kind: str
    ship: int | None = None
    line: str = ""
    direction: str = ""
    knots: float | None = None
    picture: Picture | None = None


@dataclass
class _Ship:
    seen: float
    box: list[float]
    velocity: list[float]
    followed: float = 0.0  # seconds
    largest: float = 0.0
    picture: Picture | None = field(default=None, repr=False)  # the last good one, for its departure


class Traffic:
    def __init__(self, lines: Mapping[str, Line], ground: Ground | None) -> None:
        self._lines, self._ground = lines, ground
        self._ships: dict[int, _Ship] = {}

    def observe(
        self,
        time: float,
        picture: Picture,
        velocities: Mapping[int, np.ndarray],
        end_boxes: Mapping[int, Estimate],
    ) -> list[Event]:
        """A ship that is not among the picture's estimates has gone."""
        pixels, estimates = picture
        events = []
        for number, estimate in estimates.items():
            alone, new = Picture(pixels, {number: estimate}), number not in self._ships
            ship = self._ships.setdefault(
                number, _Ship(time, list(estimate.box), velocities[number].tolist())
            )
            if estimate.state is State.VISIBLE:
                _see(ship, time, estimate, velocities[number], alone)
            if new:
                events.append(self._event(time, ARRIVAL, number, alone))
        for name, line in self._lines.items():
            for number, direction in line.observe(estimates, end_boxes):
                shown = Picture(pixels, {number: estimates[number]}) if number in estimates else None
                event = self._event(
                    time, CROSSING, number, shown or self._ships[number].picture or Picture(pixels, {})
                )
                events.append(event._replace(line=name, direction=direction))
        for number in [number for number in self._ships if number not in estimates]:
            ship = self._ships[number]
            when = time if number in end_boxes else ship.seen
            events.append(self._event(when, DEPARTURE, number, ship.picture or Picture(pixels, {})))
            del self._ships[number]
        return events

    def knots(self, number: int) -> float | None:
        ship = self._ships[number]
        x, y, w, h = ship.box
        return (
            self._ground.knots(np.array([x + w / 2, y + h]), np.array(ship.velocity))
            if self._ground
            else None
        )

    def memory(self) -> dict[str, Any]:
        return {
            "ships": [[number, ship.seen, ship.box, ship.velocity] for number, ship in self._ships.items()],
            "sides": [[line.ends.tolist(), list(line.sides.items())] for line in self._lines.values()],
        }

    def recall(self, memory: dict[str, Any]) -> None:
        self._ships = {
            number: _Ship(seen, box, way, _SMOOTHING) for number, seen, box, way in memory["ships"]
        }
        for ends, sides in memory["sides"]:
            for line in self._lines.values():
                if line.ends.tolist() == ends:
                    line.sides = {number: Side(*side) for number, side in sides}

    def _event(self, time: float, kind: str, number: int, picture: Picture) -> Event:
        ship = self._ships[number]
        axis = int(np.abs(ship.velocity).argmax())
        way = (("left", "right"), ("up", "down"))[axis][ship.velocity[axis] > 0]
        moving = abs(ship.velocity[axis]) > _STILL * max(ship.box[2:])
        return Event(time, kind, number, "", way * moving, self.knots(number), picture)


def _see(ship: _Ship, time: float, estimate: Estimate, velocity: np.ndarray, picture: Picture) -> None:
    ship.followed += time - ship.seen
    # A new course's velocity is still settling, and is not worth averaging.
    rate = np.clip((time - ship.seen) / _SMOOTHING, 0, 1) if ship.followed > _SMOOTHING else 1
    ship.velocity = (ship.velocity + rate * (velocity - ship.velocity)).tolist()
    ship.seen, ship.box, area = time, list(estimate.box), estimate.box[2] * estimate.box[3]
    ship.largest = max(ship.largest, area)
    if area >= _WELL_SEEN * ship.largest:
        ship.picture = picture
