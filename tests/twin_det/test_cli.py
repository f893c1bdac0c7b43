import csv
import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pyogrio
import pytest
import shapely
from PIL import ExifTags, Image
from pycocotools.coco import COCO

from twin_det import cli
from twin_det.demo import demo
from twin_det.simulate import render_rows, scatter_ships, simulated_picture

SHIPS = scatter_ships(320, 240, 3, seed=4, lengths=(20, 40))


@pytest.fixture
def twin_det(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`, and returns its exit status and what it wrote to stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    cv2.imwrite("in/7.png", simulated_picture(SHIPS, 320, 240))
    cv2.imwrite("in/10.JPG", simulated_picture([], 320, 240))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["twin-det", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        code = stop.value.code
        return (1, code) if isinstance(code, str) else (code, capsys.readouterr().err)

    return call


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_a_folder_to_csv_coco_and_pictures(twin_det):
    for _ in range(2):  # the first run's pictures are not inputs of the second
        assert twin_det("detect", "in", "-o", "ships.csv", "--draw", "in/drawn")[0] == 0
    found = rows("ships.csv")
    assert list(found[0])[:9] == ["source", "x", "y", "w", "h", "score", "lon", "lat", "length_m"]
    assert [(row["source"], row["lon"]) for row in found] == [("in/7.png", "")] * 3
    boxes = sorted([float(row[key]) for key in "xywh"] for row in found)
    np.testing.assert_allclose(boxes, sorted(ship.box().tolist() for ship in SHIPS), atol=5)
    assert np.ptp(cv2.imread("in/drawn/7_ships.png"), axis=2).any()

    assert twin_det("detect", "in/7.png", "in/10.JPG", "-o", "ships.json")[0] == 0
    coco = COCO("ships.json")
    assert coco.getImgIds() == [7, 10]
    assert sorted(item["bbox"] for item in coco.imgToAnns[7]) == boxes


@pytest.mark.parametrize("name", ["ships.geojson", "ships.gpkg"])
@pytest.mark.parametrize(("threshold", "count"), [(0.3, 3), (1, 0)])
def test_maps_open_in_gdal(twin_det, geotiff, name, threshold, count):
    scene = geotiff(render_rows(SHIPS, 320, 0, 240, 0))
    for output in (name, "ships.csv"):
        assert twin_det("detect", scene, "-o", output, "--threshold", threshold)[0] == 0
    about, _, points, _ = pyogrio.raw.read(name, layer=0)
    assert about["crs"] == "EPSG:4326" and len(points) == count
    expected = [[float(row["lon"]), float(row["lat"])] for row in rows("ships.csv")]
    assert shapely.get_coordinates(shapely.from_wkb(points)).tolist() == expected


def test_a_geopackage_has_each_hulls_outline_at_its_size_and_bearing(twin_det, geotiff):
    assert twin_det("detect", geotiff(render_rows(SHIPS, 320, 0, 240, 0)), "-o", "ships.gpkg")[0] == 0
    about, _, outlines, columns = pyogrio.raw.read("ships.gpkg", layer="ship_hulls")
    assert len(outlines) == 3 and list(about["fields"][10:16]) == [
        "uncertainty",
        "id",
        "time",
        "width_m",
        "status",
        "mmsi",
    ]
    for outline, *values in zip(shapely.from_wkb(outlines), *columns, strict=True):
        ship = dict(zip(about["fields"], values, strict=True))
        metres = (shapely.get_coordinates(outline) - (ship["lon"], ship["lat"])) * (111_260, 110_575)
        turned = (metres @ (1j, 1)) * np.exp(-1j * np.radians(ship["orientation_deg"]))
        assert outline.is_valid
        assert (np.ptp(turned.real), np.ptp(turned.imag)) == pytest.approx(
            (ship["length_m"], ship["width_m"]), abs=1
        )


def test_file_names_stay_text_in_the_table_and_the_offline_report(twin_det, tmp_path):
    name = "=1+<img src=x onerror=alert(1)> é.png"
    (tmp_path / "in/7.png").rename(name)
    assert twin_det("detect", name, "-o", "ships.csv", "--report", "ships.html")[0] == 0
    assert rows("ships.csv")[0]["source"] == f"./{name}"
    page = (tmp_path / "ships.html").read_text()
    assert "<img" not in page and "u003cimg" in page and "http" not in page.replace("http-equiv", "")
    assert all(row["id"] in page for row in rows("ships.csv")) and len(rows("ships.csv")) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.png -o old.csv", "missing.png: no such file"),
        ("broken.jpg -o old.csv", "broken.jpg: not a readable"),
        ("in -o ships.xlsx", "ships.xlsx: the extension"),
        ("in -o old.csv --weights broken.jpg", "broken.jpg: not a safetensors"),
        ("in -o old.csv --threshold 50", "threshold 50"),
        ("in -o old.csv --ignore old.csv", "old.csv: is also an input"),
        ("in -o old.csv --aoi 1,2,3", "west,south,east,north"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(twin_det, tmp_path, arguments, cause):
    (tmp_path / "broken.jpg").write_bytes((tmp_path / "in/10.JPG").read_bytes()[:3000])
    (tmp_path / "old.csv").write_text("earlier")
    status, message = twin_det("detect", *arguments.split())
    assert status == 1 and cause in message and len(message.splitlines()) == 1
    assert (tmp_path / "old.csv").read_text() == "earlier"


def test_one_bad_file_does_not_stop_the_rest_or_replace_an_earlier_result(twin_det, tmp_path):
    (tmp_path / "in/1.tif").write_text("not a raster")
    (tmp_path / "ships.csv").write_text("earlier")
    status, message = twin_det("detect", "in", "-o", "ships.csv")
    assert status == 1 and "1.tif" in message
    assert len(rows("ships.partial.csv")) == 3 and (tmp_path / "ships.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("name", "mode", "turn"),
    [
        ("Ölçü 1.PNG", "P", 0),
        ("a b.png", "LA", 0),
        ("船.WEBP", "RGBA", 1),
        ("c.TIFF", "CMYK", 1),
        ("d.Bmp", "RGB", 0),
    ],
)
def test_a_picture_gives_the_same_ships_however_it_was_saved(twin_det, name, mode, turn):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6 if turn else 1
    picture = Image.fromarray(np.rot90(simulated_picture(SHIPS, 320, 240), turn))
    picture.convert(mode).save(f"in/{name}", exif=exif, lossless=True)
    assert twin_det("detect", "in", "-o", "ships.csv")[0] == 0
    found = [(row.pop("source"), row | {"id": ""}) for row in rows("ships.csv")]
    assert [source for source, _ in found] == ["in/7.png"] * 3 + [f"in/{name}"] * 3
    assert [row for _, row in found[:3]] == [row for _, row in found[3:]]


def test_export_writes_onnx_that_finds_the_ships(twin_det):
    assert twin_det("export", "-o", "ships.onnx")[0] == 0
    from onnx import checker

    from twin_det.runtime.compiled import OpenVinoNetwork
    from twin_det.runtime.weights import Graph

    checker.check_model("ships.onnx")
    with open("ships.onnx", "rb") as file:
        network = OpenVinoNetwork(Graph(file.read(), b""))
    scores, boxes = network(simulated_picture(SHIPS, 320, 256)[None, None])
    best = boxes[0, scores.argmax()]
    assert min(np.abs(best[:2] - ship.box()[:2]).max() for ship in SHIPS) < 4


@pytest.mark.parametrize("arguments", ["--help", "detect in -o ships.csv --device cpu"])
def test_help_and_cpu_detection_do_not_import_torch(twin_det, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "twin_det.cli", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "typer" in done.stderr and " torch\n" not in done.stderr


def test_the_demo_finds_its_simulated_ships(tmp_path):
    demo(tmp_path)
    assert len(rows(tmp_path / "ships.csv")) == 14


def test_the_shipped_detector_on_the_official_ssdd_test_split(twin_det, shared):
    from pycocotools.cocoeval import COCOeval

    root = shared / "datasets/Official-SSDD-OPEN/BBox_SSDD/coco_style"
    assert twin_det("detect", root / "images/test", "-o", "ships.json", "--threshold", 0.02)[0] == 0
    truth = COCO(root / "annotations/test.json")
    truth.dataset.setdefault("info", {})
    with open("ships.json") as file:
        ships = [item | {"category_id": truth.getCatIds()[0]} for item in json.load(file)["annotations"]]
    scoring = COCOeval(truth, truth.loadRes(ships), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] >= 0.69


def test_drawings_replace_no_picture_and_are_no_inputs(twin_det, tmp_path):
    mine = (tmp_path / "in/7.png").read_bytes()
    (tmp_path / "in/7_ships.png").write_bytes(mine)
    (tmp_path / "in/notes.pdf").touch()
    for options in (["--draw", "in"], ["--draw", "in"], []):
        status, message = twin_det("detect", "in", "-o", "ships.csv", *options)
        assert status == 0 and "6 ships in 3 of 3" in message and "notes.pdf" in message
    assert (tmp_path / "in/7_ships.png").read_bytes() == mine and len(list(tmp_path.glob("in/*.png"))) == 5


def test_a_geopackage_keeps_its_other_layers_and_every_output_its_permissions(twin_det, tmp_path):
    pyogrio.raw.write(
        "project.gpkg",
        np.array([shapely.Point(1, 2).wkb], object),
        [],
        [],
        layer="buoys",
        geometry_type="Point",
        crs="EPSG:4326",
    )
    (tmp_path / "ships.csv").touch()
    for name in ("project.gpkg", "project.gpkg", "ships.csv"):
        (tmp_path / name).chmod(0o600)
        assert (
            twin_det("detect", "in", "-o", name)[0] == 0 and (tmp_path / name).stat().st_mode & 0o777 == 0o600
        )
    assert [pyogrio.read_info("project.gpkg", layer)["features"] for layer in ("buoys", "ships")] == [1, 3]


def test_latin_1_names(finish, geotiff, tmp_path):
    scene = geotiff(render_rows(SHIPS, 320, 0, 240, 0)).rename(tmp_path / os.fsdecode(b"m\xe4r.tif"))
    assert finish("detect", scene, "-o", scene.with_suffix(".gpkg"))[0] == 0
    about, _, _, columns = pyogrio.raw.read(scene.with_suffix(".gpkg").read_bytes(), layer="ships")
    assert about["fields"][0] == "source" and columns[0].tolist() == [f"{tmp_path}/m\\xe4r.tif"] * 3


def test_the_share_that_was_not_searched_is_reported_on_a_resumed_run_too(twin_det, geotiff):
    scenes = [geotiff(render_rows(SHIPS, 320, 0, 240, 0), name) for name in ("a.tif", "b.tif")]
    mask = geotiff((np.arange(320) < 80) * np.ones((240, 1), np.uint8), "mask.tif")
    for _ in range(2):
        message = twin_det("detect", *scenes, "-o", "ships.csv", "--land-mask", mask)[1]
        assert message.count("25% of it was not searched") == 2
    assert "finished by an earlier run" in message


def test_export_writes_detectron2s_two_files(twin_det, tmp_path):
    assert "ships.yaml" in twin_det("export", "-o", "ships.pth")[1]
    assert (
        str(tmp_path / "ships.pth") in (tmp_path / "ships.yaml").read_text()
        and (tmp_path / "ships.pth").exists()
    )
