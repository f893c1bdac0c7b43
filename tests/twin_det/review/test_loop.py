"""From a checked list to scores and to new weights."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely

from twin_det import ShipDetector
from twin_det.config import load_config
from twin_det.data import load_dataset
from twin_det.data.sources import read_record
from twin_det.files.errors import InputError
from twin_det.geography.masks import Exclusions
from twin_det.outputs.tables import write_detections
from twin_det.review import scoring
from twin_det.review.marks import read_marks
from twin_det.simulate import SimulatedShip, render_rows, traffic

SHIPS = [SimulatedShip(150 + 200 * n, 200 + 60 * n, length, 30) for n, length in enumerate((4.2, 8, 15, 30))]


@pytest.fixture
def found(geotiff, detector):
    result = detector(geotiff(render_rows(SHIPS, 1000, 0, 700, 0)))
    result.sort(key=lambda ship: ship.x)
    assert len(result) == 4
    return result


def scores(truth, result):
    rows = scoring.outcomes(truth, read_marks(truth)[0], [Path(result.source)], [result], Exclusions)
    lines = (line.strip("|").split("|") for line in scoring.table(rows).splitlines()[2:])
    return {name.strip(): [cell.strip() for cell in cells] for name, *cells in lines}


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.csv"])
def test_our_own_tables_are_truth(found, tmp_path, name):
    write_detections(tmp_path / name, [found])
    assert scores(tmp_path / name, found)["All"][:6] == ["4", "4", "100.0", "100.0", "100.0", "0.0"]


def test_xview3_labels_match_within_200_m_by_size_and_shore(found, tmp_path):
    rows = ["detect_lat,detect_lon,vessel_length_m,scene_id,distance_from_shore_km,confidence"]
    for ship, north_m, shore, confidence in zip(
        found, (0, 180, 230, 0), (1, 30, 30, 30), ("HIGH",) * 3 + ("LOW",), strict=True
    ):
        rows.append(
            f"{ship.lat + north_m / 110_575},{ship.lon},{ship.length_m + 5},scene,{shore},{confidence}"
        )
    (tmp_path / "a.csv").write_text("\n".join([*rows, "1.8,2.12,50,another,9,HIGH"]))
    table = scores(tmp_path / "a.csv", found)
    assert table["All"] == ["3", "3", "66.7", "66.7", "66.7", "5.0", "-5.0"]
    assert table["Within 2 km of shore"][:4] == ["1", "1", "100.0", "100.0"] and table["100 to 200 m"][
        :4
    ] == ["1", "1", "0.0", "0.0"]


def test_the_distance_from_a_real_shore(shared, detector, tmp_path):
    result = detector(shared / "samples/sar/port_of_la_db.tif")
    write_detections(tmp_path / "a.geojson", [result])
    table = scores(tmp_path / "a.geojson", result)
    assert int(table["Within 2 km of shore"][0]) > 15 and int(table["2 to 10 km out"][0]) > 15


def test_a_geopackage_edited_as_in_qgis_is_a_dataset(found, tmp_path):
    """One point is rejected, one moved onto another ship, and one added with nothing filled in."""
    places = [(ship.lon, ship.lat) for ship in found]
    columns = {
        name: np.array([getattr(found[0], name), getattr(found[1], name), np.nan])
        for name in ("x", "y", "w", "h", "lon", "lat")
    }
    columns |= {"source": np.array([found.source] * 2 + [None]), "review": np.array(["Rejected", None, None])}
    points = shapely.to_wkb(shapely.points([places[0], places[2], places[3]]))
    pyogrio.raw.write(
        tmp_path / "a.gpkg",
        points,
        list(columns.values()),
        list(columns),
        geometry_type="Point",
        crs="EPSG:4326",
    )
    records, boxes, wrong = load_dataset(str(tmp_path / "a.gpkg"), "train").records, set(), set()
    for record in records:
        _, windows, number = record["window"]
        image, _ = read_record(record, load_config("twin_lite_radar").INPUT)
        assert image.shape[:2] == (record["height"], record["width"])
        for x, y, w, h in (item["bbox"] for item in record["annotations"]):
            assert image[int(y) : int(y + h) + 1, int(x) : int(x + w) + 1].max() > 100
            boxes.add((round((windows[number][0] + x + w / 2) / 50) * 50, w > 20))
        wrong |= {round((windows[number][0] + x) / 50) * 50 for x, _ in record["mistakes"]}
    assert {x for x, _ in boxes} == {550, 750} and (750, True) in boxes and wrong == {150}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2", "needs a header"),
        ("lon,lat,review\n2,1,maybe", "row 1"),
        ("lon,lat\n50,50", "no ship in these scenes"),
    ],
)
def test_bad_truth_is_named(found, tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        scores(tmp_path / "a.csv", found)


def test_the_manuals_page_from_a_scene_and_ais_to_better_weights(page, tmp_path, configs):
    """The analyst rejects a row of fish cages. Another pass shows what was learned."""
    rng, time, cages = (
        np.random.default_rng(3),
        1_709_963_400,
        [complex(x, 3000) for x in range(-3000, 3100, 500)],
    )
    passes = []
    for name in ("march", "april"):
        voyages = traffic.lane(14, 7e3, rng)
        traffic.write_ais(tmp_path / f"{name}.csv", voyages, time, rng)
        scene, places = traffic.write_pass(tmp_path, voyages, 7e3, time, rng, rafts=cages)
        passes.append(scene.rename(tmp_path / f"{name}.tif"))
    manual = (configs.parent / "docs/dark-vessels.md").read_text()
    detect, evaluate, train, again = re.findall(r"^twin-det (.*)", manual, re.MULTILINE)[:4]

    def run(command):
        path = os.pathsep.join(filter(None, [str(configs.parent), os.environ.get("PYTHONPATH")]))
        line = [sys.executable, "-m", "twin_det.cli", *command.split()]
        done = subprocess.run(
            line, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert re.search(r"\d+ matched", run(detect))
    page.goto((tmp_path / "ships.html").as_uri())
    page.select_option("#sort", "top+")
    for key in "j" + "r" * len(cages):
        page.keyboard.press(key)
    page.click("#rest")
    with page.expect_download() as waiting:
        page.click("#geojson")
    waiting.value.save_as(tmp_path / waiting.value.suggested_filename)
    reviewed = [
        feature["properties"]
        for feature in json.loads((tmp_path / "reviewed.geojson").read_text())["features"]
    ]
    assert {row["status"] for row in reviewed if row["review"] == "rejected"} == {"dark"}
    ships = sum(row["review"] == "accepted" for row in reviewed)
    assert f"| All | {ships} | {ships + len(cages)} |" in run(evaluate)

    run(
        f"{train} SOLVER.MAX_ITER 40 SOLVER.BASE_LR 0.0003 SOLVER.IMS_PER_BATCH 2"
        " INPUT.SAR.CROP_SIZE 192 TEST.INT8_EXAMPLES 8"
    )
    run(again)
    before, after = (
        ShipDetector(weights, threshold=0.1)(passes[1]) for weights in (None, tmp_path / "better.safetensors")
    )
    cage_scores = [sum(ship.score for ship in found if ship.y < 70) for found in (before, after)]
    assert cage_scores[1] < 0.9 * cage_scores[0] and after[0].width_m
    afloat = places[: len(voyages)][places[: len(voyages), 1] > 70]
    for found in (before, after):  # every ship, and nothing else that is clear of the threshold
        centres = np.array([(s.x + s.w / 2, s.y + s.h / 2) for s in found if s.y > 70 and s.score > 0.5])
        assert len(centres) == len(afloat) == 13
        assert (np.linalg.norm(afloat[:, None] - centres, axis=2).min(1) < 5).all()
