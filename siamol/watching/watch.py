"""Watching one camera: frames in, and the logbook out."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..video.annotated import Annotator, jpeg
from ..video.counting import Line
from ..video.decoding import Frame
from .days import Days, stamp
from .events import CAMERA_BACK, CAMERA_LOST, CROSSING, Event, Picture, Traffic
from .ground import Ground
from .logbook import Logbook

if TYPE_CHECKING:
    from .auto import AutoTracker

_TRACK_COLUMNS = ("time", "id", "x", "y", "w", "h", "score", "state", "knots")
_ROW_PERIOD, _IDLE_PERIOD = 1.0, 30.0  # seconds between commits, with ships and without


class Watch:
    """Goes on from the state in the logbook. Call `see` for each frame, and `wait` while none comes."""

    def __init__(
        self,
        tracker: "AutoTracker",
        days: Days,
        lines: Mapping[str, Line],
        ground: Ground | None,
        silence: float,
        announce: Callable[[Sequence[object]], None],
    ) -> None:
        """After `silence` seconds with no frame, the camera is lost. `announce` gets each event's row."""
        self._tracker, self._days, self._silence, self._announce = tracker, days, silence, announce
        self.lines, self.logbook, self._traffic = lines, Logbook(days), Traffic(lines, ground)
        self.latest: Picture | None = None
        self._state: dict[str, Any] = self.logbook.state or {"time": time.time(), "down": False}
        self._heard, self._committed = time.monotonic(), -float("inf")
        self._seen: float = self._state["time"]  # the last frame's Unix time
        self.down: bool = self._state["down"]
        if self.logbook.state:
            self._lose_camera()  # whatever passed while nobody watched is unknown

    def see(self, frame: Frame) -> None:
        now, tracker = time.time(), self._tracker
        if self.latest is None and "tracker" in self._state:
            same_picture = self._state["shape"] == list(frame.pixels.shape)
            tracker.recall(
                self._state["tracker"] | ({} if same_picture else {"ships": []}), max(now - self._seen, 0)
            )
            self._traffic.recall(self._state["traffic"])
        estimates = tracker.update_all(frame.pixels, frame.time)
        self.latest, self._seen, self._heard = Picture(frame.pixels, estimates), now, time.monotonic()
        events = [Event(now, CAMERA_BACK)] * self.down
        velocities = {ship: tracker.velocity(ship) for ship in estimates}
        events += self._traffic.observe(now, self.latest, velocities, tracker.end_boxes)
        self.down = False
        if events or self._heard - self._committed >= (_ROW_PERIOD if estimates else _IDLE_PERIOD):
            self.commit(events)
            self._write_tracks(self.latest)

    def wait(self) -> None:
        if time.monotonic() - self._heard > self._silence:
            self._lose_camera()

    def commit(self, events: Sequence[Event] = ()) -> None:
        self._state |= {"time": self._seen, "down": self.down}
        if self.latest:
            memories = {"tracker": self._tracker.memory(), "traffic": self._traffic.memory()}
            self._state |= memories | {"shape": list(self.latest.pixels.shape)}
        pictures = [event.picture and self.drawn(event.picture) for event in events]
        self._committed = time.monotonic()
        for row in self.logbook.commit(events, pictures, self._state):
            self._announce(row)

    def drawn(self, picture: Picture) -> bytes:
        return jpeg(Annotator(list(self.lines.values()), counts=False).draw(*picture))

    def status(self) -> dict[str, Any]:
        """What the page shows. Any thread may ask."""
        counts, kinds = self.logbook.counts(now := time.time()), Counter[str]()
        for kind, _, _, count in counts:
            kinds[kind] += count
        crossed = {(line, direction): count for kind, line, direction, count in counts if kind == CROSSING}
        return {
            "day": stamp(now)[:10],
            "live": bool(self.latest) and not self.down,
            "ships": len(self.latest.estimates) if self.latest else 0,
            "today": kinds,
            "lines": [
                [name, [[way, crossed.get((name, way), 0)] for way in line.directions]]
                for name, line in self.lines.items()
            ],
            "latest": self.logbook.latest(20, crossings=bool(self.lines)),
        }

    def _lose_camera(self) -> None:
        if not self.down:
            self.down = True
            self.commit([Event(self._seen, CAMERA_LOST)])

    def _write_tracks(self, picture: Picture) -> None:
        when, rows = stamp(self._seen), []
        for ship, (box, score, state) in picture.estimates.items():
            knots = self._traffic.knots(ship)
            numbers = [f"{value:.1f}" for value in box]
            rows.append(
                [when, ship, *numbers, f"{score:.2f}", state, "" if knots is None else f"{knots:.1f}"]
            )
        self._days.append(when[:10], "tracks.csv", _TRACK_COLUMNS, rows)
