from pathlib import Path

import pytest
from detectron2.data import DatasetCatalog

from twin_det.data.datasets import load_dataset, load_training_set, with_classes
from twin_det.files.errors import InputError
from twin_det.files.labels import LabelSet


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
