"""Scenes and their AIS are simulated. The files under `samples/ais` are real."""

import csv
import gzip
import zipfile
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyais import encode_dict

from twin_det import ShipDetector
from twin_det.context.coverage import covered
from twin_det.context.matching import Seen, View, match
from twin_det.context.reports import AisFiles, Query, empty_rows
from twin_det.context.vessels import KNOT, Vessel, at_time, type_name
from twin_det.files.errors import InputError
from twin_det.simulate import traffic

DAWN = datetime(2024, 3, 9, 5, 50, tzinfo=UTC).timestamp()
EVERYTHING = Query(0, 2e9, 0, 0, 180, 90)
CLEAN = "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName\n"
CLEAN += "219000734,2024-03-19T05:50:00,1.5,-2.25,8.5,90,91,ANE\n"


def read(tmp_path, text, name="a.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return AisFiles([tmp_path / name]).read(EVERYTHING)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffExport of 19 March\r\n\r\n" + CLEAN.replace("\n", "\r\n") + ",,,,,,,\r\n",
        "mmsi;# Timestamp;Latitude;Longitude;sog;cog;heading;Name\n"
        "219000734;19/03/2024 05:50:00;1,5;-2,25;8,5;90;91;ANE\n",
        "Name\tTime (UTC)\tLon\tLat\tMMSI\tSpeed (kn)\tCourse\tTrue heading\n"
        "ANE\t3/19/24 5:50 AM\t-2.25\t1.5\t219000734\t8.5\t90\t91",
        "Date,Time,MMSI,LAT,LON,SOG,COG,Heading,Ship name\n"
        "19.03.2024,05:50:00,219000734.0, 1.5 ,-2.25,8.5,90,91,ANE",
        CLEAN.replace("2024-03-19T05:50:00", "2024-03-19 06:50:00.250+01:00"),
        CLEAN.replace("2024-03-19T05:50:00", "1710827400000"),
        CLEAN.replace("219000734", '"219,000,734"'),
        CLEAN + CLEAN.partition("\n")[2],
    ],
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    clean, saved = read(tmp_path, CLEAN), read(tmp_path, text)
    assert saved.rows.tobytes() == clean.rows.tobytes() and saved.names == {219000734: "ANE"}
    assert (len(clean.rows), clean.rows["time"][0], saved.unread) == (1, DAWN + 10 * 86400, 0)


def test_zipped_and_gzipped_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "About these data")
        archive.writestr("day/a.CSV", CLEAN)
    assert len(AisFiles([tmp_path / "a.zip"]).read(EVERYTHING).rows) == 1
    assert len(read(tmp_path, gzip.compress(CLEAN.encode()), "a.csv.gz").rows) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2", "the columns MMSI"),
        (CLEAN.replace("2024-03-19T", "03/09/2024 "), "day from the month"),
        (CLEAN.replace("2024-03-19T05:50:00", "45370.24"), "cannot read the time"),
        (CLEAN.replace("1.5,", "1°30'N,"), "decimal degrees"),
        (CLEAN.replace("219000734", "2.19E+08"), "nine digits"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("!AIVDM,1,1,,A,15N1u<PP1FJuvSRHOE6QIwwh0HQ6,0*30\n", "no time stamps"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_not_available_is_no_number(tmp_path):
    more = "1,2024-03-19T05:50:00,91,181,1,1,1,\n2,2024-03-19T05:50:00,1,1,102.3,360,511,\ncut short\n"
    reports = read(tmp_path, CLEAN + more)
    assert reports.rows["mmsi"].tolist() == [2, 219000734] and reports.unread == 1
    assert np.isnan([reports.rows[name][0] for name in ("sog", "cog", "heading")]).all()


@pytest.mark.parametrize(
    "form", ["\\s:1,c:{0}*00\\{1}", "{1},r003669946,{0},1325394001", "2024-03-09 05:50:00 {1}"]
)
def test_nmea_with_each_kind_of_stamp(tmp_path, form):
    position = {
        "type": 1,
        "mmsi": 219000734,
        "lon": -2.25,
        "lat": 1.5,
        "speed": 8.5,
        "course": 90,
        "heading": 511,
    }
    about = {"type": 5, "mmsi": 219000734, "shipname": "ANE", "ship_type": 60, "to_bow": 24, "to_stern": 30}
    lines = [
        form.format(int(DAWN), part)
        for message in (position, about)
        for part in encode_dict(message, sentence_type="VDM")
    ]
    reports = read(tmp_path, "\n".join(lines), "a.nmea")
    [row] = reports.rows
    assert (row["time"], row["lon"], row["sog"], row["length"]) == (DAWN, -2.25, 8.5, 54) and np.isnan(
        row["heading"]
    )
    assert (reports.names[219000734], type_name(reports.types[219000734])) == ("ANE", "Passenger")


@pytest.mark.parametrize(
    ("name", "year"),
    [
        ("danish.csv", 2022),
        ("marinecadastre.csv", 2023),
        ("tag_blocks.nmea", 2021),
        ("trailing_time.nmea", 2012),
    ],
)
def test_real_files(shared, name, year):
    reports = AisFiles([shared / "samples/ais" / name]).read(EVERYTHING)
    assert len(reports.rows) >= 4 and reports.names and np.nanmax(reports.rows["sog"]) < 60
    assert {datetime.fromtimestamp(time, UTC).year for time in reports.rows["time"]} == {year}


@given(st.floats(0, 6.28), st.floats(3, 10), st.floats(10, 200), st.floats(10, 200))
def test_a_turning_vessel_is_brought_along_its_arc(start, speed, before, after):
    times, radius = np.array([-before, after]), 2000
    angles = start + speed * times / radius
    rows = empty_rows(2)
    rows["time"], rows["sog"], rows["cog"] = times, speed / KNOT, -np.degrees(angles) % 360
    vessel = at_time(rows, radius * np.exp(1j * angles), 0)
    assert abs(vessel.place - radius * np.exp(1j * start)) < 60 and abs(vessel.velocity) == pytest.approx(
        speed, rel=0.1
    )


def test_a_ship_that_sails_away_from_the_radar_shows_against_its_flight():
    north = View(flight=1j, delay=70, doubt=2, timing=1)  # it looks east
    vessel = Vessel(1, 0j, 7 + 0j, 1 + 0j, 15, 0, 10, 200, 30)
    seen = Seen(np.array([0j, 490j, -490j]), np.full(3, 200.0), np.full(3, 90.0), 10)
    assert match(seen, [vessel], [north]).vessels.tolist() == [-1, -1, 0]


def test_length_tells_neighbours_apart():
    vessels = [
        Vessel(n, place, 0j, 0j, 60, 0, 10, length, 20)
        for n, (place, length) in enumerate([(0j, 250), (70 + 0j, 60)])
    ]
    seen = Seen(np.array([10 + 0j, 60 + 0j]), np.array([65.0, 240]), np.zeros(2), 10)
    assert match(seen, vessels, [View(1j, 70, 2, 1)] * 2).vessels.tolist() == [1, 0]


def test_ais_covers_only_its_own_time_and_area():
    rng, rows = np.random.default_rng(0), empty_rows(2000)
    rows["mmsi"], rows["time"] = rng.integers(200, size=2000), rng.uniform(-3600, 3600, 2000)
    heard, places = rng.uniform(0, 20e3, (2000, 2)) @ (1, 1j), np.array([10e3 + 10e3j, -3e3 + 10e3j, 80e3])
    assert covered(rows, heard, places, 0).tolist() == [True, False, False]
    for kept in (rows["time"] > 400, np.abs(rows["time"]) < 30, np.abs(rows["time"]) > 1000):
        assert not covered(rows[kept], heard[kept], places, 0).any()


@pytest.fixture(scope="module")
def lane(tmp_path_factory):
    """The last vessel reports, and the radar does not show it."""
    folder, rng = tmp_path_factory.mktemp("lane"), np.random.default_rng(1)
    voyages = traffic.lane(25, 10e3, rng)
    voyages[-1].mmsi = 234567891
    traffic.write_ais(folder / "ais.csv", voyages, DAWN, rng)
    return *traffic.write_pass(folder, voyages[:-1], 10e3, DAWN, rng), folder / "ais.csv", voyages


def test_each_ship_is_matched_or_dark_and_the_missing_vessel_is_listed(lane, finish, tmp_path):
    scene, pixels, ais, voyages = lane
    status, said = finish("detect", scene, "--ais", ais, "-o", tmp_path / "a.csv")
    *rows, missing = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert status == 0 and "1 undetected" in said and len(rows) == len(pixels)
    for row in rows:
        middle = [float(row[a]) + float(row[b]) / 2 for a, b in ("xw", "yh")]
        mmsi = voyages[np.linalg.norm(pixels - middle, axis=1).argmin()].mmsi
        assert (row["status"], row["mmsi"]) == (("matched", str(mmsi)) if mmsi else ("dark", ""))
    assert {row["status"] for row in rows} == {"matched", "dark"} and rows[0][
        "time"
    ] == "2024-03-09T05:50:00.000Z"
    assert [missing[key] for key in ("status", "mmsi", "vessel_name", "vessel_type")] == [
        "undetected",
        "234567891",
        "SIMULATED 891",
        "Cargo",
    ]


def test_ais_of_another_day_makes_no_ship_dark(lane):
    found = ShipDetector(ais=lane[2], time="2024-03-10 05:50")(lane[0])
    assert (
        {ship.status for ship in found} == {"unknown"}
        and not found.undetected
        and "no report" in found.notes[0]
    )


def test_a_vessel_outside_the_area_of_interest_is_not_missing(lane):
    assert not ShipDetector(ais=lane[2], aoi="2.04,1.54,2.05,1.55")(lane[0]).undetected


def test_ais_needs_a_time_and_a_place(lane, geotiff):
    detector = ShipDetector(ais=lane[2])
    with pytest.raises(InputError, match="give --time"):
        detector(geotiff(np.ones((64, 64), "f")))
    with pytest.raises(InputError, match="no georeferencing"):
        detector(np.ones((64, 64), "f"))
