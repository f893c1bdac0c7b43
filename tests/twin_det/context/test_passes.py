"""Ids, times, ghosts and fixed objects."""

import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio

from twin_det.archives.batch import detect_all
from twin_det.context.ais import Pass
from twin_det.context.fixed import mark_fixed
from twin_det.detections import Detections, Ship
from twin_det.files.errors import InputError
from twin_det.files.times import iso, parse_time, times_in_name
from twin_det.rasters.raster import open_raster
from twin_det.simulate import SimulatedShip, render_rows, traffic

DAWN = parse_time("2024-03-09T05:50Z")


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("S1A_IW_GRDH_1SDV_20240309T055000_20240309T055025_052891_0666A1_ECC8.zip", 25),
        ("s1a-iw-grd-vv-20240309t055000-20240309t055025-052891-0666a1-001.tiff", 25),
        ("OPERA_L2_RTC-S1_T069-147170-IW3_20240309T055000Z_20240310T101500Z_S1A_30_v1.0_VV.tif", 0),
        ("2024-03-09-05-50-00_UMBRA-05_GEC.tif", 0),
        ("CAPELLA_C02_SP_GEO_HH_20240309055000_20240309055003.tif", 3),
    ],
)
def test_standard_names(name, seconds):
    assert times_in_name(name) == (DAWN, DAWN + seconds)


def test_a_date_alone_is_no_time():
    assert times_in_name("S1A_20240309.tif") is times_in_name("IMG_20240309_055000.jpg") is None
    assert parse_time("2024-03-09 06:50+01:00") == DAWN
    with pytest.raises(InputError, match="time of day"):
        parse_time("2024-03-09")


def test_ids_stay_on_a_rerun_and_differ_between_scenes_of_one_name(geotiff, tmp_path, detector):
    scene = geotiff(
        render_rows([SimulatedShip(60, 60, 20, 30), SimulatedShip(150, 90, 14, 0)], 200, 0, 200, 0)
    )
    (tmp_path / "b").mkdir()
    copy = Path(shutil.copy(scene, tmp_path / "b"))
    runs = [
        [ship.id for result in detect_all({}, [scene, copy], tmp_path / "a.csv") for ship in result]
        for _ in range(2)
    ]
    assert (
        runs[0] == runs[1] and len(set(runs[0])) == 4 and runs[0][:2] == [ship.id for ship in detector(copy)]
    )


@pytest.fixture(scope="module")
def real_product(shared):
    return next((shared / "samples/sar").glob("S1B*.SAFE"))


def test_a_real_annotation_gives_line_times_and_a_geometry_that_the_name_alone_comes_near(real_product):
    with open_raster(real_product) as raster:
        taken, geo = raster.acquisition, raster.geo
    assert list(map(iso, taken.at(np.array([0, 1])))) == [
        "2021-04-01T05:26:23.794Z",
        "2021-04-01T05:26:48.793Z",
    ]
    assert (taken.swath.ambiguity_m > 4400).all() and (taken.swath.ambiguity_m < 6000).all()
    [known] = Pass(geo, taken).views(geo.size[None] / 2)
    [guessed] = Pass(geo, replace(taken, by_rows=False, swath=None)).views(geo.size[None] / 2)
    assert abs(np.angle(known.flight / guessed.flight, deg=True)) < 1 and known.delay == pytest.approx(
        guessed.delay, abs=3
    )


def test_a_faint_copy_at_the_ambiguity_distance_is_a_ghost(real_product, tmp_path, detector):
    """The real annotation, cut down to a simulated strip of open sea."""
    product, width, height = tmp_path / real_product.name, 400, 1400
    tree = ElementTree.parse(next(real_product.glob("annotation/*vv*.xml")))
    tree.find(".//numberOfSamples").text, tree.find(".//numberOfLines").text = str(width), str(height)
    for point in tree.iter("geolocationGridPoint"):
        row, column = (float(point.findtext(name)) for name in ("line", "pixel"))
        for name, value in {"longitude": 3 - column * 9e-5, "latitude": 1 - row * 9e-5, "height": 0}.items():
            point.find(name).text = str(value)
    for folder in ("annotation", "measurement"):
        (product / folder).mkdir(parents=True)
    tree.write(product / "annotation/vv.xml")
    away = 1717.129 * 0.055466 * 802e3 / (2 * 7591) / 10  # pulse rate, wavelength, range, speed and pixel
    places = {(100, 200): 200, (100, 200 + away): 6, (300, 200 + away): 6, (100, 200 + 1.3 * away): 6}
    amplitude = render_rows(
        [SimulatedShip(*place, 12, 40, strength) for place, strength in places.items()], width, 0, height, 0
    )
    with rasterio.open(
        product / "measurement/vv.tiff", "w", width=width, height=height, count=1, dtype="uint16"
    ) as file:
        file.write((40 * amplitude).astype("uint16"), 1)
    found = detector(product)
    nearest = [min(found, key=lambda s: np.hypot(s.x + s.w / 2 - x, s.y + s.h / 2 - y)) for x, y in places]
    assert [ship.status for ship in nearest] == [None, "ghost", None, None] and nearest[0].time < nearest[
        3
    ].time


def test_over_ten_passes_every_turbine_is_fixed_and_no_ship(tmp_path):
    rng, towers = np.random.default_rng(0), [complex(x, y) for x in (-1500, -800) for y in (-1000, 0, 1000)]
    berths = [complex(x, y) for x in (500, 1300) for y in (-1200, -400, 400, 1200)]
    times = DAWN + 12 * 86400 * np.arange(10)
    scenes = [
        traffic.write_pass(tmp_path, traffic.anchorage(0, 0, rng, berths), 4e3, time, rng, towers)[0]
        for time in times
    ]
    ships = [ship for result in detect_all({}, scenes, None) for ship in result]
    assert [ship.status for ship in ships if ship.x < 170] == ["fixed"] * 60
    assert [ship.status for ship in ships if ship.x >= 170] == [None] * 80


def one_place(days, status=None):
    results = [
        Detections([Ship(0, 0, 5, 5, 0.9, lon=2, lat=1, length_m=30, status=status)], "a", 9, 9) for _ in days
    ]
    for result, day in zip(results, days, strict=True):
        result.time, result.footprint = iso(DAWN + 86400 * day), [[1, 0], [3, 0], [3, 2], [1, 2]]
    mark_fixed(results)
    return {result[0].status for result in results}


def test_a_ship_that_lies_still_for_days_or_reports_is_not_fixed():
    assert one_place([0, 12, 24], "dark") == {"fixed"} and one_place([0, 12, 24], "matched") == {"matched"}
    assert one_place([0, 2, 4, 6]) == one_place([0, 0, 24, 24]) == {None}
