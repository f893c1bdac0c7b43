"""A watch's record. Events and the state that they leave are committed together, so a kill parts none.

The database is the record, and each day's `events.csv` is brought up to it.
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from twin_det.files.errors import InputError, blame

from .days import Days, stamp
from .events import CROSSING, Event

FORMAT_VERSION = 1
COLUMNS = ("number", "time", "event", "id", "line", "direction", "knots", "snapshot")
_TABLES = f"""
CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, {", ".join(COLUMNS[1:])}, day);
CREATE INDEX IF NOT EXISTS by_day ON events (day);
CREATE TABLE IF NOT EXISTS state (one INTEGER PRIMARY KEY, last_event, json);
PRAGMA user_version = {FORMAT_VERSION};
"""


class Logbook:
    def __init__(self, days: Days) -> None:
        self._days, self._path = days, days.folder / "logbook.sqlite"
        with self._blame():
            self._db = sqlite3.connect(self._path)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise InputError(f"{self._path}: was written by a newer release; upgrade to open it")
            self._db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {_TABLES}")
            last, state = self._db.execute("SELECT last_event, json FROM state").fetchone() or (
                0,
                "null",
            )
            self._last: int = last
            self.state: dict[str, Any] | None = json.loads(state)
            for (day,) in self._db.execute(
                "SELECT DISTINCT day FROM events WHERE number > ?", [self._last - 200]
            ):
                self._export(day)

    def close(self) -> None:
        self._db.close()

    def commit(
        self, events: Sequence[Event], pictures: Sequence[bytes | None], state: dict[str, Any]
    ) -> list[tuple]:
        """Returns the events' rows. A snapshot that a kill leaves over is replaced by the next one."""
        rows = []
        for number, (event, picture) in enumerate(zip(events, pictures, strict=True), self._last + 1):
            day, knots = stamp(event.time)[:10], None if event.knots is None else round(event.knots, 1)
            snapshot = self._days.save_snapshot(day, number, picture) if picture else ""
            rows.append(
                (
                    number,
                    stamp(event.time),
                    event.kind,
                    event.ship,
                    event.line,
                    event.direction,
                    knots,
                    snapshot,
                    day,
                )
            )
        with self._blame():
            with self._db:
                self._db.executemany(f"INSERT INTO events VALUES ({', '.join('?' * 9)})", rows)
                self._db.execute(
                    "REPLACE INTO state VALUES (1, ?, ?)", (self._last + len(rows), json.dumps(state))
                )
            self._last += len(rows)
            for day in {row[-1] for row in rows}:
                self._export(day)
            for day in self._days.make_room():
                with self._db:
                    self._db.execute("DELETE FROM events WHERE day = ?", [day])
        return [row[:-1] for row in rows]

    def counts(self, time: float) -> list[tuple[str, str, str, int]]:
        """That day's events, as kind, line, direction and how many. Any thread may ask."""
        query = "SELECT event, line, direction, count(*) FROM events WHERE day = ? GROUP BY 1, 2, 3"
        return self._read(query, datetime.fromtimestamp(time).date().isoformat())

    def latest(self, count: int, crossings: bool) -> list[dict[str, Any]]:
        which = "event = ? OR id IS NULL" if crossings else "event != ?"
        query = f"SELECT {', '.join(COLUMNS)} FROM events WHERE {which} ORDER BY number DESC LIMIT ?"
        return [dict(zip(COLUMNS, row, strict=True)) for row in self._read(query, CROSSING, count)]

    def snapshot(self, number: int) -> Path | None:
        rows = self._read("SELECT day, snapshot FROM events WHERE number = ? AND snapshot != ''", number)
        return self._days.folder.joinpath(*rows[0]) if rows else None

    def _read(self, query: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self._path)) as reader:
            return reader.execute(query, values).fetchall()

    def _export(self, day: str) -> None:
        written = re.match(r"\d*", self._days.last_line(day, "events.csv"))
        query = f"SELECT {', '.join(COLUMNS)} FROM events WHERE day = ? AND number > ? ORDER BY number"
        rows = self._db.execute(query, (day, int((written and written[0]) or 0))).fetchall()
        self._days.append(day, "events.csv", COLUMNS, rows)

    @contextmanager
    def _blame(self) -> Iterator[None]:
        with blame(self._path, "cannot keep the logbook", sqlite3.Error):
            yield
