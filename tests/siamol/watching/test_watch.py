import csv
import os
import shutil
import sqlite3
import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol import AutoTracker
from siamol.video.counting import Line
from siamol.video.decoding import Frame
from siamol.watching import watch as watch_module
from siamol.watching.days import Days
from siamol.watching.events import Event
from siamol.watching.ground import Ground
from siamol.watching.logbook import Logbook
from siamol.watching.watch import Watch
from twin_det.files.errors import InputError

MIDNIGHT = time.mktime((2027, 3, 2, 0, 0, 0, 0, 0, -1))
HALF_METRE_PIXELS = [(0, 0, 0, 0), (400, 0, 200, 0), (400, 200, 200, 100), (0, 200, 0, 100)]


@pytest.fixture
def run(harbour, tmp_path, monkeypatch):
    """Watches a passage from `start` to `stop` seconds, as a new process would, and ends as if killed."""
    clock = SimpleNamespace(now=0.0)
    clock.time, clock.monotonic = lambda: MIDNIGHT - 3 + clock.now, lambda: clock.now
    monkeypatch.setattr(watch_module, "time", clock)
    tracker = AutoTracker(device="cpu")

    def watch(start, stop, folder=tmp_path):
        clock.now, line = start, Line((240, 0, 240, 240))
        tracker.reset()
        watch = Watch(
            tracker, Days(folder, 1e9), {line.name: line}, Ground(HALF_METRE_PIXELS), 2, lambda _: None
        )
        for number, clock.now in enumerate(np.arange(start, stop, 0.1).tolist()):
            x = -60 + 50 * (clock.now % 14)
            watch.see(Frame(number, clock.now - start, harbour.picture(red=(x, 100, 60, 20))))
        return watch, clock

    return watch


def events(folder):
    files = sorted(folder.glob("*/events.csv"))
    rows = [
        row | {"day": file.parent} for file in files for row in csv.DictReader(file.read_text().splitlines())
    ]
    return sorted(rows, key=lambda row: int(row["number"]))


def passages(folder):
    return [(row["id"], row["event"], row["direction"]) for row in events(folder) if row["id"]]


def passage(ship):
    return [(ship, kind, "right") for kind in ("arrival", "crossing", "departure")]


def test_a_passage_is_logged_by_day_with_its_time_speed_and_snapshots(run, tmp_path):
    run(0, 13)
    arrival, crossing, departure = events(tmp_path)
    assert passages(tmp_path) == passage("1") and crossing["line"] == "240 0 240 240"
    assert (arrival["day"].name, crossing["day"].name) == ("2027-03-01", "2027-03-02")
    assert crossing["time"].startswith("2027-03-02T00:00:02.") and departure["time"] > crossing["time"]
    assert float(crossing["knots"]) == pytest.approx(25 * 3600 / 1852, rel=0.06)
    assert all((row["day"] / row["snapshot"]).read_bytes()[:2] == b"\xff\xd8" for row in events(tmp_path))
    tracks = list(csv.DictReader((crossing["day"] / "tracks.csv").read_text().splitlines()))
    assert 7 <= len(tracks) <= 9 and {row["id"] for row in tracks} == {"1"}


@pytest.mark.parametrize(
    ("killed", "back"), [(0.5, 1), (3, 3.2), (4, 7), (5.55, 5.8), (5.9, 6.5), (9, 13), (4, 12)]
)
def test_a_kill_at_any_moment_loses_nothing_and_counts_nothing_twice(run, tmp_path, killed, back):
    run(0, killed)
    run(back, 27)
    assert passages(tmp_path) == passage("1") + passage("2")
    assert [row["event"] for row in events(tmp_path) if not row["id"]] == ["camera lost", "camera back"]


def test_after_hours_without_a_picture_no_crossing_is_made_up(run, tmp_path):
    run(0, 4)
    run(14 * 500 + 12, 14 * 500 + 13)
    assert [kind for _, kind, _ in passages(tmp_path)] == ["arrival", "departure"]


def test_a_silent_camera_is_logged_once_as_it_happens(run, tmp_path):
    watch, clock = run(12, 13)
    for clock.now in (14, 16, 18):
        watch.wait()
        assert [row["event"] for row in events(tmp_path)] == ["camera lost"] * (clock.now > 15)
    assert not watch.status()["live"]


def test_a_table_that_a_kill_cut_short_or_the_user_removed_is_made_whole(run, tmp_path):
    run(0, 13)
    before = events(tmp_path)
    table = before[-1]["day"] / "events.csv"
    os.truncate(table, table.stat().st_size - 9)
    (before[0]["day"] / "events.csv").unlink()
    Logbook(Days(tmp_path, 1e9)).close()
    assert events(tmp_path) == before


def test_the_folder_stays_within_its_size_by_losing_old_snapshots_and_nothing_of_the_users(tmp_path):
    notes = tmp_path / "2027-03-02" / "snapshots" / "1 my copy.jpg"
    notes.parent.mkdir(parents=True)
    notes.write_bytes(bytes(500_000))
    logbook = Logbook(Days(tmp_path, 300_000))
    for number in range(60):
        logbook.commit([Event(MIDNIGHT + 7200 * number, "arrival", number)], [bytes(20_000)], {})
    logbook.close()
    kept = sorted(int(file.stem) for file in tmp_path.glob("*/snapshots/*.jpg") if file != notes)
    assert sum(file.stat().st_size for file in tmp_path.rglob("*.*") if file != notes) < 330_000
    assert notes.exists() and len(events(tmp_path)) == 60 and kept == list(range(61 - len(kept), 61)) and kept


def test_a_newer_or_damaged_logbook_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "logbook.sqlite"
    sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(InputError, match="newer release"):
        Logbook(Days(tmp_path, 1e9))
    shutil.copy(__file__, path)
    with pytest.raises(InputError, match="cannot keep the logbook"):
        Logbook(Days(tmp_path, 1e9))
    assert path.read_text().startswith("import csv")


@given(st.floats(-70, 70), st.floats(5, 60), st.floats(0, 6.28), st.floats(0.5, 15))
def test_speeds_are_right_through_a_camera_at_any_height_and_place(latitude, height, heading, speed):
    def pixel(east, north):  # looking north, with the horizon at row 100
        return np.array([960 + 1500 * east / north, 100 + 1500 * height / north])

    corners = [(-80, 200), (80, 200), (150, 600), (-150, 600)]
    east_metres = 111_400 * np.cos(np.radians(latitude))
    places = [(*pixel(e, n), latitude + n / 111_200, 4 + e / east_metres) for e, n in corners]
    move = 1e-3 * speed * np.array([np.cos(heading), np.sin(heading)])
    velocity = (pixel(*(move + np.array([10, 350]))) - pixel(10, 350)) / 1e-3
    ground = Ground.from_degrees(places)
    assert ground.knots(pixel(10, 350), velocity) == pytest.approx(speed * 3600 / 1852, rel=0.01)
    assert ground.knots(np.array([960, 50]), velocity) is None
    with pytest.raises(InputError, match="latitude before"):
        Ground.from_degrees([(x, y, b, a) for x, y, a, b in places])


@pytest.mark.parametrize(
    ("places", "cause"),
    [
        (HALF_METRE_PIXELS[:3], "four places"),
        ([*HALF_METRE_PIXELS[:3], (200, 0, 100, 0)], "on a line"),
        ([*HALF_METRE_PIXELS[:2], (400, 200, 0, 100), (0, 200, 200, 100)], "swapped"),
    ],
)
def test_places_that_fit_no_water_are_refused(places, cause):
    with pytest.raises(InputError, match=cause):
        Ground(places)
