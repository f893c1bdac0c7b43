from pathlib import Path

import cv2
import numpy as np
import pytest
from detectron2.data import DatasetCatalog

from twin_det.data.datasets import load_dataset, load_training_set, with_classes
from twin_det.data.opensarship import read_chips
from twin_det.data.outlines import hull_of
from twin_det.files.errors import InputError
from twin_det.files.labels import LabelSet
from twin_det.files.labels.records import annotation
from twin_det.simulate import SimulatedShip, render_rows


def counts(name):
    records = DatasetCatalog.get(name)
    return len(records), sum(len(record["annotations"]) for record in records)


def test_official_splits(shared, monkeypatch):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(shared / "datasets"))
    assert (counts("ssdd_train"), counts("ssdd_test")) == ((928, 2041), (232, 546))
    sizes = [
        counts(name)[0] for name in ("ssdd_test_inshore", "ssdd_test_offshore", "hrsid_train", "hrsid_test")
    ]
    assert sizes == [46, 186, 310, 144]
    fit, val = ({r["image_id"] for r in DatasetCatalog.get(name)} for name in ("ssdd_fit", "ssdd_val"))
    assert (len(fit | val), len(fit & val), len(val)) == (928, 0, 77)


def test_ssdd_in_its_voc_layout(shared, monkeypatch, tmp_path):
    root = tmp_path / "Official-SSDD-OPEN/BBox_SSDD/voc_style"
    (root / "JPEGImages").mkdir(parents=True)
    (root / "Annotations").symlink_to(shared / "datasets/ssdd_older_labels/Annotations")
    for image in (shared / "datasets/Official-SSDD-OPEN").rglob("*.jpg"):
        (root / "JPEGImages" / image.name).symlink_to(image)
    (root / "JPEGImages_test_inshore").mkdir()
    (root / "JPEGImages_test_inshore/000011.jpg").touch()
    (root / "ImageSets/Main").mkdir(parents=True)
    (root / "ImageSets/Main/test_offshore.txt").write_text("000001\n000009\n")
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    assert [counts(f"ssdd_{split}")[0] for split in ("train", "test", "test_offshore")] == [928, 232, 2]
    assert [Path(r["file_name"]).stem for r in DatasetCatalog.get("ssdd_voc_test_inshore")] == ["000011"]


@pytest.mark.parametrize(
    ("name", "folder"), [("ssdd_train", "Official-SSDD-OPEN"), ("hrsid_test", "HRSID_JPG")]
)
def test_a_missing_dataset_says_where_to_get_it_and_where_to_put_it(monkeypatch, tmp_path, name, folder):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    with pytest.raises(InputError, match=f"https://github.com/.*{tmp_path / folder}"):
        load_dataset(name, "train")


def test_a_path_is_a_dataset_and_keeps_its_empty_images(generated):
    labels = load_training_set([str(generated / "train.json")])
    assert labels.classes == ["ship"] and sum(not r["annotations"] for r in labels.records) == 8


def test_classes_are_matched_by_name():
    labels = LabelSet([{"annotations": [{"category_id": 0}, {"category_id": 1}]}], ["Tug", "barge"])
    assert with_classes(labels, ["barge", "tug"], "")[0]["annotations"] == [
        {"category_id": 1},
        {"category_id": 0},
    ]
    with pytest.raises(InputError, match="Tug"):
        with_classes(labels, ["barge"], "")


def test_no_scene_is_in_two_splits(shared, monkeypatch):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(shared / "datasets"))
    fit, val, unseen = (
        {Path(record["file_name"]).name[:5] for record in DatasetCatalog.get(f"hrsid_{split}")}
        for split in ("fit", "val", "test_unseen")
    )
    assert (
        val and unseen and not fit & (val | unseen) and counts("hrsid_fit")[0] + counts("hrsid_val")[0] == 310
    )
    chips = [read_chips(shared / "datasets/opensarship/index.csv", split) for split in ("fit", "val", "test")]
    assert list(map(len, chips)) == [139, 16, 36]
    assert [len({chip.path.parent for chip in part}) for part in chips] == [3, 1, 2]


def test_nearly_every_ship_of_ssdd_gets_a_hull_that_fits_its_box(shared, monkeypatch):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(shared / "datasets"))
    items = [item for record in DatasetCatalog.get("ssdd_fit_outlines") for item in record["annotations"]]
    shares = np.array([np.hypot(*hull_of(item, True)[:2]) / np.hypot(*item["bbox"][2:]) for item in items])
    assert np.isfinite(shares).mean() > 0.97 and 0.7 < np.nanmedian(shares) < 0.9


@pytest.mark.parametrize(
    "outlines", [None, [[]], [[0, 0, 9, 0, 9, 5, 0, 5]], [0, 0, 9, 0, 9, 5, 0, 5], [[1, 2]]]
)
def test_an_upright_box_is_no_outline(outlines):
    assert np.isnan(hull_of(annotation((0, 0, 9, 5), 0, outlines=outlines), drawn=True)).all()


def test_chips_of_sea_that_may_hold_a_ship_are_not_taken_for_empty(monkeypatch, tmp_path):
    (tmp_path / "CSIRO").mkdir()
    for number in range(6):
        ships = [SimulatedShip(100, 80, 5, 30, amplitude=3)] * (number % 2)
        picture = cv2.convertScaleAbs(render_rows(ships, 256, 0, 256, number), alpha=60)
        cv2.imwrite(str(tmp_path / f"CSIRO/{number}_JAV_cls_0.png"), picture)
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    assert [Path(record["file_name"]).name[0] for record in DatasetCatalog.get("csiro_val")] == [
        "0",
        "2",
        "4",
    ]
